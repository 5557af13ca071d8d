import queue

import torch
import torch.distributed as dist

from real_gpu import fork_nccl_ranks


def load_data():
    print("READY")
    queue.Queue().get()


def train(rank):
    loss = torch.ones(64, device="cuda")
    if rank == 1:
        load_data()
    dist.all_reduce(loss)


fork_nccl_ranks(train, 3)
