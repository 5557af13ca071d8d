import torch
import torch.distributed as dist

import gpu
from ranks import fork_torch_ranks


def train(rank):
    groups = [dist.new_group([0, 1]), dist.new_group([0, 1])]
    print("READY")
    gpu.enqueue(dist.all_reduce, torch.ones(64), dist.ReduceOp.SUM, groups[rank])
    gpu.synchronize(5)


fork_torch_ranks(train, 2)
