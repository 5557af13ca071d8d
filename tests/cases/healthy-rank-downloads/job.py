import os
import socket
from concurrent.futures import ThreadPoolExecutor

import torch.distributed as dist

from ranks import fork_ranks

RANKS = 2


def download():
    with socket.create_server(("127.0.0.1", 0)) as server:
        with socket.create_connection(server.getsockname(), timeout=3600) as client:
            print("READY")
            client.recv(1)


def run_rank(rank):
    dist.init_process_group("gloo", f"file://{os.getcwd()}/meeting", rank=rank, world_size=RANKS)
    if rank == 0:
        ThreadPoolExecutor().submit(download).result()
    dist.barrier()


fork_ranks(run_rank, RANKS)
