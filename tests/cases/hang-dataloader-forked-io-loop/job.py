import asyncio
import threading

from torch.utils.data import DataLoader, Dataset


class ObjectStore:
    def __init__(self):
        self.loop = asyncio.new_event_loop()
        threading.Thread(target=self.loop.run_forever, daemon=True).start()

    async def fetch(self, key):
        await asyncio.sleep(0.01)
        return len(key)

    def read_object(self, key):
        return asyncio.run_coroutine_threadsafe(self.fetch(key), self.loop).result()


class RemoteImages(Dataset):
    def __init__(self):
        self.store = ObjectStore()
        self.count = self.store.read_object("manifest.json")

    def __len__(self):
        return self.count

    def __getitem__(self, index):
        return self.store.read_object(f"{index}.jpg")


def train(loader):
    for batch in loader:
        batch.sum()


images = RemoteImages()
print("READY", flush=True)
train(DataLoader(images, batch_size=2, num_workers=2, multiprocessing_context="fork"))
