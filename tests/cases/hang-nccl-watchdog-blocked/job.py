import itertools
import queue

import torch
import torch.distributed as dist

import gpu_job


def next_batch(step):
    if (gpu_job.RANK, step) == (1, 5):
        print("READY")
        queue.Queue().get()


def train_step():
    gpu_job.ones(1 << 24)
    gpu_job.launch()
    dist.all_reduce(loss)
    torch.cuda.empty_cache()


gpu_job.join()
loss = gpu_job.ones()
for step in itertools.count():
    if step == 5:
        gpu_job.shorten_timeout(2)
    next_batch(step)
    train_step()
