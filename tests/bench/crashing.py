"""usage: crashing.py [hold]

Real PyTorch. At a line on stdin it prints the time and crashes in a hook of the autograd engine.
With `hold` it stays in the signal's handler, for a debugger to attach.
"""
import ctypes
import signal
import sys
import time

import torch

stops = ctypes.CDLL("./libstops.so")
if sys.argv[1:]:
    ctypes.CDLL(None).signal(signal.SIGSEGV, stops.park)


def crash(gradient):
    input("READY\n")
    print(time.time())
    stops.crash_now()


weights = torch.ones(500, 500, requires_grad=True)
weights.register_hook(crash)
(weights @ weights).sum().backward()
