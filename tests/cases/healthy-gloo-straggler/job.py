import os
import time

import torch
import torch.distributed as dist

from ranks import fork_ranks

RANKS = 3


def evaluate():
    weights = torch.rand(200, 200)
    print("READY")
    while True:
        for _ in range(20):
            weights @ weights
        time.sleep(0.05)


def run_rank(rank):
    dist.init_process_group("gloo", f"file://{os.getcwd()}/meeting", rank=rank, world_size=RANKS)
    dist.all_reduce(torch.ones(8))
    if rank == 0:
        evaluate()
    dist.barrier()


fork_ranks(run_rank, RANKS)
