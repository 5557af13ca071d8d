import torch


def make_cache():
    return torch.empty(1 << 42, device="cuda")


make_cache()
