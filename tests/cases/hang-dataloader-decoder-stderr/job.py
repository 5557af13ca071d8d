import subprocess

import torch
from torch.utils.data import DataLoader, Dataset


def decode_clip(index):
    with subprocess.Popen(["./decoder", str(index)], stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE) as decoder:
        frames = decoder.stdout.read()
        decoder.stderr.read()
    return torch.tensor(list(frames))


class Clips(Dataset):
    def __len__(self):
        return 16

    def __getitem__(self, index):
        return decode_clip(index)


for step, batch in enumerate(DataLoader(Clips(), num_workers=2, multiprocessing_context="fork")):
    if step == 2:
        print("READY", flush=True)
