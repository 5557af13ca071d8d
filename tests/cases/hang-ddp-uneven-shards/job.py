import os

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel

from ranks import fork_ranks

RANKS = 2
BATCHES = 7


def train_step(model, batch):
    model(batch).sum().backward()


def gather_metrics(group):
    dist.all_gather([torch.zeros(1) for _ in range(RANKS)], torch.ones(1), group=group)


def run_rank(rank):
    dist.init_process_group("gloo", f"file://{os.getcwd()}/meeting", rank=rank, world_size=RANKS)
    metrics_group = dist.new_group()
    model = DistributedDataParallel(torch.nn.Linear(8, 1))
    for index in range(rank, BATCHES, RANKS):
        if index == BATCHES - 1:
            print("READY", flush=True)
        train_step(model, torch.ones(4, 8))
    gather_metrics(metrics_group)


fork_ranks(run_rank, RANKS)
