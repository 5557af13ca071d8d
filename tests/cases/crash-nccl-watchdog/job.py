import itertools
import time

import torch.distributed as dist

import gpu_job


def save_checkpoint():
    print("READY")
    time.sleep(300)


gpu_job.join()
loss = gpu_job.ones()
for step in itertools.count():
    if step == 5:
        gpu_job.shorten_timeout(2)
        if gpu_job.RANK == 1:
            save_checkpoint()
    gpu_job.launch()
    dist.all_reduce(loss)
    loss[0].item()
