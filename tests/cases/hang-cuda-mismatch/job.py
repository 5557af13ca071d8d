import torch
import torch.distributed as dist

from real_gpu import fork_nccl_ranks


def train(rank):
    loss = torch.ones(1 << 20, device="cuda")
    for step in range(9):
        if (rank, step) == (2, 5):
            print("READY")
            dist.broadcast(loss, 0)
        else:
            dist.all_reduce(loss)
        loss[0].item()


fork_nccl_ranks(train, 3)
