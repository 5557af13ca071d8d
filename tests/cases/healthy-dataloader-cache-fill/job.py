import multiprocessing
import os
import time

from torch.utils.data import DataLoader, Dataset

import background


class CachedShards(Dataset):
    def __init__(self):
        self.cache_lock = multiprocessing.Lock()

    def __len__(self):
        return 12

    def fill_cache(self):
        print("READY", flush=True)
        with open("shard.part", "wb", buffering=0) as part:
            for _ in range(50):
                part.write(bytes(1024))
                time.sleep(2)
        os.rename("shard.part", "shard.bin")

    def __getitem__(self, index):
        with self.cache_lock:
            if not os.path.exists("shard.bin"):
                self.fill_cache()
        return index


background.start()
loader = DataLoader(CachedShards(), batch_size=2, num_workers=3, multiprocessing_context="fork")
assert sum(int(batch.sum()) for batch in loader) == 66
