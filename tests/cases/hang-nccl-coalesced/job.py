import itertools
import socket

import torch.distributed as dist

import gpu_job


def next_batch(step):
    if (gpu_job.RANK, step) == (1, 5):
        server = socket.create_server(("127.0.0.1", 0))
        client = socket.create_connection(server.getsockname())
        print("READY")
        client.sendall(b"GET")
        client.recv(1)


def train_step():
    with dist._coalescing_manager():
        for whole, shard in zip(wholes, shards):
            dist.all_gather_into_tensor(whole, shard)
    gpu_job.launch()
    wholes[0][0].item()
    dist.all_reduce(shards[0])


gpu_job.join()
shards = [gpu_job.ones(64), gpu_job.ones(64)]
wholes = [gpu_job.ones(128), gpu_job.ones(128)]
for step in itertools.count():
    next_batch(step)
    train_step()
