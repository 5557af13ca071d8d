import itertools
import queue

import torch

import bare_nccl
import gpu_job


def next_batch(step):
    if (gpu_job.RANK, step) == (1, 5):
        print("READY")
        queue.Queue().get()


world = bare_nccl.Communicator()
loss = gpu_job.ones()
for step in itertools.count():
    next_batch(step)
    gpu_job.launch()
    world.all_reduce(loss)
    torch.cuda.synchronize()
