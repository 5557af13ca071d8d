import time

import torch
import torch.distributed as dist

import gpu_job


def save_checkpoint():
    print("READY")
    while True:
        torch.save(weights.cpu(), "shard")
        time.sleep(0.25)


gpu_job.join(connect_at_once=True)
weights = gpu_job.ones(1 << 16)
for _ in range(5):
    gpu_job.launch()
    dist.all_reduce(weights)
    weights[0].item()
if gpu_job.RANK == 0:
    save_checkpoint()
dist.barrier()
