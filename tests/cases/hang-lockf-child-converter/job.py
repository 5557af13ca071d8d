import fcntl
import subprocess
import sys

import background


def convert_shards():
    with open("cache.lock", "w") as lock:
        print("READY", flush=True)
        fcntl.lockf(lock, fcntl.LOCK_EX)


def prepare_dataset():
    with open("cache.lock", "w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        subprocess.run([sys.executable, __file__, "convert"], check=True)


if sys.argv[1:] == ["convert"]:
    convert_shards()
else:
    background.start()
    prepare_dataset()
