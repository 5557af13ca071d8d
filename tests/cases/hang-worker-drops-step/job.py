import logging
import time

import torch
import torch.distributed as dist

from ranks import fork_torch_ranks


def next_command(commands):
    while not commands:
        time.sleep(0.01)
    return commands.pop()


def execute_model(step):
    if dist.get_rank() == 1 and step == 0:
        raise ValueError("no such adapter")
    dist.all_reduce(torch.ones(8))


def serve(rank):
    commands = list(range(20))
    while True:
        step = next_command(commands)
        try:
            execute_model(step)
        except ValueError:
            logging.exception("a step has failed")
            print("READY", flush=True)


fork_torch_ranks(serve, 2)
