import threading
import time

import torch
from torch.utils.data import DataLoader, TensorDataset


def validate():
    print("READY")
    with torch.no_grad():
        while True:
            model(torch.rand(256, 64))
            time.sleep(0.05)


# Stands in for a progress bar's monitor thread.
threading.Thread(target=threading.Event().wait, daemon=True).start()
model = torch.nn.Linear(64, 1)
loader = DataLoader(TensorDataset(torch.rand(512, 64)), 16, num_workers=2, pin_memory=False,
                    persistent_workers=True, multiprocessing_context="fork")
for step, (batch,) in enumerate(loader):
    model(batch).sum().backward()
    if step == 8:
        validate()
