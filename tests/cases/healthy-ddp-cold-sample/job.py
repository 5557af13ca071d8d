import multiprocessing
import os
import socket
import time

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader, Dataset

RANKS = 2
COLD_SAMPLE = 5


def serve_cold_sample(listener):
    connection, _ = listener.accept()
    with connection:
        for _ in range(32):
            time.sleep(2)
            connection.sendall(b"\1")


class Samples(Dataset):
    def __len__(self):
        return 8

    def __getitem__(self, index):
        if index != COLD_SAMPLE:
            return torch.ones(32)
        with socket.create_connection(address) as store:
            return torch.tensor(list(store.recv(32, socket.MSG_WAITALL)), dtype=torch.float32)


def run_rank(rank):
    dist.init_process_group("gloo", f"file://{os.getcwd()}/meeting", rank=rank, world_size=RANKS)
    model = DistributedDataParallel(torch.nn.Linear(32, 1))
    loader = DataLoader(Samples(), sampler=range(rank, 8, RANKS), num_workers=1,
                        multiprocessing_context="fork")
    for step, batch in enumerate(loader):
        if (rank, step) == (0, COLD_SAMPLE // RANKS):
            print("READY", flush=True)
        model(batch).sum().backward()
    dist.barrier()
    dist.destroy_process_group()


listener = socket.create_server(("127.0.0.1", 0))
address = listener.getsockname()
ranks = [multiprocessing.get_context("fork").Process(target=run_rank, args=[rank])
         for rank in range(RANKS)]
for process in ranks:
    process.start()
serve_cold_sample(listener)
for process in ranks:
    process.join()
    assert process.exitcode == 0
