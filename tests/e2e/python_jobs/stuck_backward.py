"""Real PyTorch, stuck in a hook that the autograd engine calls, beside a stuck forward pass."""
import ctypes
import threading

import torch

stops = ctypes.CDLL("./libstops.so")


class Stuck(torch.nn.Module):
    def forward(self, batch):
        stops.park()


def train_step():
    weights = torch.ones(500, 500, requires_grad=True)
    weights.register_hook(lambda gradient: stops.announce_and_park())
    (weights @ weights).sum().backward()


threading.Thread(target=torch.nn.Sequential(Stuck()), args=[torch.ones(1)]).start()
stops.wait_for_parked(1)
train_step()
