import multiprocessing
import os
import socket
from concurrent.futures import ThreadPoolExecutor

import torch.distributed as dist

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


ranks = [multiprocessing.get_context("fork").Process(target=run_rank, args=[rank])
         for rank in range(RANKS)]
for process in ranks:
    process.start()
for process in ranks:
    process.join()
