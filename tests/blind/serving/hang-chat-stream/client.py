import time
from concurrent.futures import ThreadPoolExecutor

import requests
from startup import wait_for_port


def ask(penalty):
    url = f"http://127.0.0.1:29102/v1/chat/completions?repetition_penalty={penalty}"
    with requests.post(url, stream=True) as response:
        events = [line for line in response.iter_lines() if line]
    print(f"answer of {len(events)} events")


wait_for_port(29102)
for _ in range(5):
    ask(1.1)
with ThreadPoolExecutor(4) as users:
    for penalty in (0, 1.1, 1.2, 1.0):
        users.submit(ask, penalty)
        time.sleep(0.5)
    print("READY")
