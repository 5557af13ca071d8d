from concurrent.futures import ThreadPoolExecutor

import requests
from startup import wait_for_port


def solve(effort):
    return requests.post("http://127.0.0.1:29204/v1/completions", params={"effort": effort}).json()


wait_for_port(29204)
for _ in range(6):
    print(solve(0.3))
print("READY")
with ThreadPoolExecutor(2) as pool:
    for answer in pool.map(solve, [24] * 20):
        print(answer)
