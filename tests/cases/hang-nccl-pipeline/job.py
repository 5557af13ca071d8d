import itertools
import queue

import torch.distributed as dist

import gpu_job


def next_batch(step):
    if step == 5:
        print("READY")
        queue.Queue().get()


gpu_job.join()
second_stage = dist.new_group([1, 2])
values = gpu_job.ones()
for step in itertools.count():
    if gpu_job.RANK == 0:
        next_batch(step)
        dist.send(values, 1)
        dist.send(values, 2)
    else:
        dist.recv(values, 0)
        dist.all_reduce(values, group=second_stage)
    values[0].item()
