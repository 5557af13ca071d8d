import threading

import torch
import torch.distributed as dist

import gpu_job


def prepare_data():
    print("READY")
    threading.Event().wait()


gpu_job.join()
if gpu_job.RANK == 1:
    prepare_data()
dist.all_reduce(gpu_job.ones())
torch.cuda.synchronize()
