import threading
import time

import requests
from startup import wait_for_port

URL = "http://127.0.0.1:29101"


def collect_rollouts():
    while True:
        requests.post(f"{URL}/generate").raise_for_status()
        print("rollout finished")


def probe():
    while True:
        requests.get(f"{URL}/health", timeout=30)
        time.sleep(5)


def sync_weights():
    requests.post(f"{URL}/pause_generation")
    time.sleep(0.3)
    print("READY")
    requests.post(f"{URL}/post_process_weights")
    requests.post(f"{URL}/continue_generation")


wait_for_port(29101)
for target in (probe, collect_rollouts, collect_rollouts, collect_rollouts):
    threading.Thread(target=target, daemon=True).start()
time.sleep(3)
sync_weights()
print("weights synced")
