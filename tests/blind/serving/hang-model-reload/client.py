from concurrent.futures import ThreadPoolExecutor, as_completed

import requests
from startup import wait_for_port


def push_checkpoint(path):
    url = "http://127.0.0.1:29107/update_weights_from_disk"
    return requests.post(url, params={"path": path}).json()


def train():
    with ThreadPoolExecutor(2) as pool:
        for step in range(100):
            parts = ["policy", "draft"] if step == 3 else ["policy"]
            pushes = [pool.submit(push_checkpoint, f"{part}-{step}") for part in parts]
            for push in as_completed(pushes):
                print(push.result())
                if step == 3:
                    print("READY")


wait_for_port(29107)
train()
