import itertools
import threading
import time
import zlib

import numpy as np
import requests
from startup import wait_for_port

URL = "http://127.0.0.1:29203"


def collect_rollouts():
    while True:
        requests.post(f"{URL}/generate").raise_for_status()
        print("rollout finished")


def export_weights():
    generator = np.random.default_rng(0)
    end = time.monotonic() + 24
    while time.monotonic() < end:
        shard = generator.standard_normal(400_000).astype(np.float16)
        with open("shard.bin", "wb") as file:
            file.write(zlib.compress(shard.tobytes()))
        time.sleep(0.1)  # The copy from the device.


wait_for_port(29203)
for _ in range(3):
    threading.Thread(target=collect_rollouts, daemon=True).start()
for version in itertools.count():
    time.sleep(3)
    requests.post(f"{URL}/pause")
    if version == 0:
        print("READY")
    export_weights()
    requests.post(f"{URL}/resume")
