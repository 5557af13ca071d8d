import itertools

import torch
import torch.distributed as dist

import gpu_job


def train_step(batch):
    gpu_job.launch()
    loss = model(batch.cuda()).sum()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return loss.item()


gpu_job.join(connect_at_once=True)
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(64, 64).cuda())
optimizer = torch.optim.SGD(model.parameters(), 0.1)
for step in itertools.count():
    train_step(torch.ones(8, 64))
    if step % 50 == 0:
        dist.barrier()
    if step == 5:
        print("READY")
