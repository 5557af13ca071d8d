import os
import threading
import time

import ray.train
import torch
import torch.distributed as dist
from ray.train.torch import TorchTrainer

import ray_node


def load_shard():
    print("READY")
    threading.Event().wait()


def train():
    for step in range(10 ** 6):
        if step == 100 and dist.get_rank() == 1:
            load_shard()
        time.sleep(0.1)
        dist.all_reduce(torch.ones(1))


ray_node.start_apart()
TorchTrainer(train, scaling_config=ray.train.ScalingConfig(num_workers=2),
             run_config=ray.train.RunConfig(storage_path=os.getcwd())).fit()
