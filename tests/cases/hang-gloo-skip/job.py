import multiprocessing
import os

import torch
import torch.distributed as dist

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


ranks = [multiprocessing.get_context("fork").Process(target=run_rank, args=[rank])
         for rank in range(RANKS)]
for process in ranks:
    process.start()
for process in ranks:
    process.join()
