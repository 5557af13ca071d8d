"""Real PyTorch. Prints the seconds that a training step takes, at each line on stdin."""
import sys
import time

import torch

STEPS = 100

model = torch.nn.Sequential(torch.nn.Linear(256, 512), torch.nn.ReLU(), torch.nn.Linear(512, 10))
optimizer = torch.optim.Adam(model.parameters())
batch, labels = torch.randn(128, 256), torch.randint(10, [128])
print("READY")
for _ in sys.stdin:
    start = time.perf_counter()
    for _ in range(STEPS):
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(batch), labels).backward()
        optimizer.step()
    print((time.perf_counter() - start) / STEPS)
