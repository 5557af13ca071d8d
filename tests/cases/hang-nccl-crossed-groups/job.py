import itertools

import torch
import torch.distributed as dist

import gpu_job

gpu_job.join(connect_at_once=True)
groups = [dist.new_group([0, 1]), dist.new_group([0, 1])]
loss = gpu_job.ones()
for step in itertools.count():
    if (gpu_job.RANK, step) == (1, 5):
        print("READY")
        groups.reverse()
    gpu_job.launch()
    for group in groups:
        dist.all_reduce(loss, group=group)
    torch.cuda.synchronize()
