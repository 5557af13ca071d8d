import queue

import torch
import torch.distributed as dist

from real_gpu import fork_nccl_ranks


def next_batch(rank, step):
    if (rank, step) == (1, 5):
        print("READY")
        queue.Queue().get()
    return torch.ones(64, device="cuda")


def read_loss(loss):
    return loss[0].item()


def train(rank):
    for step in range(9):
        loss = next_batch(rank, step)
        dist.all_reduce(loss)
        read_loss(loss)


fork_nccl_ranks(train, 3)
