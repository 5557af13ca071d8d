import time

import requests
from startup import wait_for_port


def burst():
    for _ in range(10):
        reply = requests.post("http://127.0.0.1:29201/generate?prompt=hello")
        time.sleep(0.2)
    print(reply.json())


wait_for_port(29201)
burst()
print("READY")
while True:
    time.sleep(24)
    burst()
