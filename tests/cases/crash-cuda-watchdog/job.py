import os
import time

import torch
import torch.distributed as dist

from real_gpu import fork_nccl_ranks


def train(rank):
    loss = torch.ones(64, device="cuda")
    dist.all_reduce(loss)
    loss[0].item()
    print("READY")
    if rank == 1:
        time.sleep(100)
    dist.all_reduce(loss)
    loss[0].item()


os.environ["TORCH_NCCL_WAIT_TIMEOUT_DUMP_MILSEC"] = "500"
fork_nccl_ranks(train, 2, timeout=15)
