import itertools
import threading
import time

import torch
import torch.distributed as dist


def load_shard():
    print("READY")
    threading.Event().wait()


dist.init_process_group("gloo")
gradients = torch.ones(64)
for step in itertools.count():
    if (dist.get_rank(), step) == (2, 5):
        load_shard()
    time.sleep(0.05)
    dist.all_reduce(gradients)
