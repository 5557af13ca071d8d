import itertools

import torch

import bare_nccl
import gpu_job

world = bare_nccl.Communicator()
weights = gpu_job.ones(1 << 20)
for step in itertools.count():
    gpu_job.launch()
    if (gpu_job.RANK, step) == (2, 5):
        print("READY")
        world.broadcast(weights, 0)
    else:
        world.all_reduce(weights)
    torch.cuda.synchronize()
