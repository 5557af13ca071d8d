import ctypes
import multiprocessing

from torch.utils.data import DataLoader, Dataset

samples = ctypes.CDLL("./libsamples.so")


class CachedSamples(Dataset):
    def __len__(self):
        return 64

    def __getitem__(self, index):
        return samples.samples_get(index)


assert samples.samples_create()
warmer = multiprocessing.get_context("fork").Process(target=samples.samples_warm)
warmer.start()
warmer.join()
batches = iter(DataLoader(CachedSamples(), 4, num_workers=2, multiprocessing_context="fork"))
print("READY")
next(batches)
