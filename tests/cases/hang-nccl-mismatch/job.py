import itertools

import torch
import torch.distributed as dist

import gpu_job

gpu_job.join()
weights = gpu_job.ones(1 << 20)
for step in itertools.count():
    gpu_job.launch()
    if (gpu_job.RANK, step) == (2, 5):
        print("READY")
        dist.broadcast(weights, 0)
    else:
        dist.all_reduce(weights)
    torch.cuda.synchronize()
