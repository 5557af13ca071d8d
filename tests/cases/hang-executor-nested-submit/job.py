import time
from concurrent.futures import ThreadPoolExecutor

import background

pool = ThreadPoolExecutor(max_workers=2)


def download_part(part):
    return bytes(part)


def download_shard(shard):
    time.sleep(0.5)
    parts = [pool.submit(download_part, part) for part in range(4)]
    return b"".join(part.result() for part in parts)


def download_model():
    return list(pool.map(download_shard, range(4)))


background.start()
print("READY", flush=True)
download_model()
