import threading

import torch
from torch.utils.data import DataLoader, Dataset

index_lock = threading.Lock()
locked, forked = threading.Event(), threading.Event()


def refresh_index():
    with index_lock:
        locked.set()
        forked.wait()


def lookup_shard(index):
    with index_lock:
        return torch.full((4,), index)


class Shards(Dataset):
    def __len__(self):
        return 64

    def __getitem__(self, index):
        return lookup_shard(index)


def train_epoch():
    threading.Thread(target=refresh_index).start()
    locked.wait()
    batches = iter(DataLoader(Shards(), 4, num_workers=2, multiprocessing_context="fork"))
    forked.set()
    print("READY")
    list(batches)


train_epoch()
