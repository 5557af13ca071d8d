import os

import torch
import torch.distributed as dist

from ranks import fork_ranks

RANKS = 3


def sync_metrics(loss):
    dist.all_reduce(loss)


def end_of_epoch():
    dist.barrier()


def run_rank(rank):
    dist.init_process_group("gloo", f"file://{os.getcwd()}/meeting", rank=rank, world_size=RANKS)
    for step in range(3):
        if (rank, step) == (1, 2):
            print("READY")
        else:
            sync_metrics(torch.ones(1024))
    end_of_epoch()


fork_ranks(run_rank, RANKS)
