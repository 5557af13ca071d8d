import ctypes

from torch.utils.data import DataLoader, Dataset

decoder = ctypes.CDLL("./libdecoder.so")


class Images(Dataset):
    def __len__(self):
        return 16

    def __getitem__(self, index):
        return decoder.parse_jpeg_header(index)


list(DataLoader(Images(), num_workers=2, multiprocessing_context="fork"))
