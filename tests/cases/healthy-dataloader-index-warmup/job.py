import multiprocessing
import threading
import time

from torch.utils.data import DataLoader, Dataset

SHARDS = 30
context = multiprocessing.get_context("fork")
index_lock = context.Lock()
offsets = context.RawArray("q", SHARDS)
building = threading.Event()


def build_index():
    with index_lock:
        building.set()
        for shard in range(SHARDS):
            time.sleep(2)
            offsets[shard] = (shard + 1) << 20


class Shards(Dataset):
    def __len__(self):
        return SHARDS

    def __getitem__(self, shard):
        with index_lock:
            return offsets[shard]


threading.Thread(target=build_index).start()
building.wait()
batches = iter(DataLoader(Shards(), num_workers=2, multiprocessing_context=context))
print("READY", flush=True)
assert all(batches)
