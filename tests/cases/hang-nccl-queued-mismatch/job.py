import itertools

import torch.distributed as dist

import gpu_job


def share_best():
    print("READY")
    dist.broadcast(weights, 0)


def train_step(step):
    gpu_job.launch()
    if (gpu_job.RANK, step) == (2, 5):
        share_best()
    for _ in range(4):
        dist.all_reduce(weights)
    return weights[0].item()


gpu_job.join()
weights = gpu_job.ones(1 << 20)
for step in itertools.count():
    train_step(step)
