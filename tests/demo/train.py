"""usage: train.py hang|crash. A job that runs into one of the bugs in cache.c."""
import ctypes
import os
import signal
import sys
from pathlib import Path

cache = ctypes.CDLL("./libcache.so")


def load_batch():
    cache.cache_insert()


def count_rows():
    return cache.cache_shard_rows(2)


if sys.argv[1] == "hang":
    # The demo ends this process once the hang is reported; the alarm is for when it is not.
    Path("pid").write_text(str(os.getpid()))
    signal.alarm(60)
    load_batch()
else:
    count_rows()
