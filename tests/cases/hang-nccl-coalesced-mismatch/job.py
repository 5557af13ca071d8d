import itertools

import torch.distributed as dist
import torch.distributed._functional_collectives as functional

import gpu_job

gpu_job.join()
values = gpu_job.ones()
for step in itertools.count():
    if (gpu_job.RANK, step) == (1, 5):
        print("READY")
        result = functional.reduce_scatter_tensor(values, "sum", 0, dist.group.WORLD)
    else:
        result = functional.all_gather_tensor(values, 0, dist.group.WORLD)
    functional.wait_tensor(result)
    values[0].item()
