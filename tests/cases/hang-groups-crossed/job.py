import torch
import torch.distributed as dist

from ranks import fork_torch_ranks


def train(rank):
    groups = [dist.new_group([0, 1]), dist.new_group([0, 1])]
    print("READY")
    dist.all_reduce(torch.ones(64), group=groups[rank])


fork_torch_ranks(train, 2)
