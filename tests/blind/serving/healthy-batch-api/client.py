import time

import requests
from startup import wait_for_port

URL = "http://127.0.0.1:29206/v1/batches"


def wait_for_batch(batch):
    while requests.get(f"{URL}/{batch}", timeout=30).json()["status"] != "completed":
        time.sleep(1)


wait_for_port(29206)
for shard in range(20):
    batch = requests.post(URL, timeout=30).json()["id"]
    if shard == 0:
        print("READY")
    wait_for_batch(batch)
    print(f"shard {shard} done")
