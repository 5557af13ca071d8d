import mmap
import os

import dead_store


def read_sample():
    samples = mmap.mmap(os.open("mnt/train.bin", os.O_RDONLY), 0, mmap.MAP_PRIVATE, mmap.PROT_READ)
    print("READY")
    return samples[5000]


dead_store.mount(b"mnt")
read_sample()
