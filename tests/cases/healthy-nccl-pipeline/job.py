import itertools
import time
import zlib

import torch.distributed as dist

import gpu_job


def prepare_batch(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        zlib.compress(bytes(100_000))
        sorted(range(10_000), key=str)


gpu_job.join()
values = gpu_job.ones()
for step in itertools.count():
    if gpu_job.RANK == 0:
        if step == 3:
            print("READY")
        prepare_batch(5 if step >= 3 else 0)
        dist.send(values, 1)
    else:
        dist.recv(values, 0)
    values[0].item()
