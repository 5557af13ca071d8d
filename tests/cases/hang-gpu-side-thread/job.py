import itertools
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import torch.distributed as dist

import gpu_job


def heartbeat():
    while True:
        print("alive")
        time.sleep(1)


def fetch_sample():
    server = socket.create_server(("127.0.0.1", 0))
    print("READY")
    socket.create_connection(server.getsockname()).recv(1)


def gather_weights():
    dist.all_reduce(weights)
    gpu_job.launch()
    return weights[0].item()


gpu_job.join()
weights = gpu_job.ones()
threading.Thread(target=heartbeat, daemon=True).start()
with ThreadPoolExecutor(1, initializer=gpu_job.choose_device) as pool:
    for step in itertools.count():
        if (gpu_job.RANK, step) == (0, 5):
            fetch_sample()
        pool.submit(gather_weights).result()
