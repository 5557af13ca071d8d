import itertools
import queue

import torch

import gpu_job


def next_batch(step):
    if (gpu_job.RANK, step) == (1, 5):
        print("READY")
        queue.Queue().get()
    return torch.ones(8, 64)


def train_step(batch):
    gpu_job.launch()
    loss = model(batch.cuda()).sum()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return loss.item()


gpu_job.join()
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(64, 64).cuda())
optimizer = torch.optim.SGD(model.parameters(), 0.1)
for step in itertools.count():
    train_step(next_batch(step))
