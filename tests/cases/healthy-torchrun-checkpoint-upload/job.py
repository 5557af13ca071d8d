import time
from concurrent.futures import ThreadPoolExecutor

import torch
import torch.distributed as dist

import background


def upload_checkpoint():
    with open("bucket.bin", "wb", buffering=0) as bucket:
        for _ in range(25):
            bucket.write(bytes(4096))
            time.sleep(4)
    return "bucket.bin"


background.start()
dist.init_process_group("gloo")
dist.all_reduce(torch.ones(4))
location = [None]
if dist.get_rank() == 0:
    with ThreadPoolExecutor(1) as uploader:
        print("READY", flush=True)
        location[0] = uploader.submit(upload_checkpoint).result()
dist.broadcast_object_list(location)
assert location == ["bucket.bin"]
dist.destroy_process_group()
