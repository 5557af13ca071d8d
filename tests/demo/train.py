"""usage: train.py hang|crash|exception. The first two run into the bugs in cache.c."""
import ctypes
import signal
import sys
import time

cache = ctypes.CDLL("./libcache.so")


def load_batch():
    cache.cache_insert()


def count_rows():
    return cache.cache_shard_rows(2)


def save_checkpoint():
    with open("/dev/full", "wb", buffering=0) as file:
        file.write(b"weights")


# For the case that the hang is not reported.
signal.alarm(60)
# As a real job would, it takes a moment to start.
time.sleep(1)
{"hang": load_batch, "crash": count_rows, "exception": save_checkpoint}[sys.argv[1]]()
