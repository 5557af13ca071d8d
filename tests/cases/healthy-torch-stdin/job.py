import sys

import numpy
import torch


def prompt_loop():
    numpy.ones((400, 400)) @ numpy.ones((400, 400))
    torch.ones(2_000_000).sum()
    print("READY")
    for line in sys.stdin:
        print(len(line))


prompt_loop()
