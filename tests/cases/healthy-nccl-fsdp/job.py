import itertools

import torch
from torch.distributed.fsdp import FullyShardedDataParallel, fully_shard

import gpu_job


def make_model():
    return torch.nn.Sequential(torch.nn.Linear(64, 64), torch.nn.Linear(64, 64)).cuda()


def train_step(model, optimizer):
    gpu_job.launch()
    loss = model(torch.ones(8, 64, device="cuda")).sum()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return loss.item()


gpu_job.join()
older, newer = FullyShardedDataParallel(make_model()), make_model()
for module in (*newer, newer):
    fully_shard(module)
pairs = [(model, torch.optim.AdamW(model.parameters())) for model in (older, newer)]
for step in itertools.count():
    for pair in pairs:
        train_step(*pair)
    if step == 5:
        print("READY")
