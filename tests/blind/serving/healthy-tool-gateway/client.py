import itertools
import threading
import time

import requests
from startup import wait_for_port

URL = "http://127.0.0.1:29202"


def follow_notifications():
    with requests.get(f"{URL}/sse", stream=True) as response:
        for line in response.iter_lines():
            if line:
                print(line.decode())


def operator():
    time.sleep(2)
    print("READY")
    for number in itertools.count():
        time.sleep(24)
        requests.post(f"{URL}/tools", params={"name": f"search{number}"})


wait_for_port(29202)
threading.Thread(target=operator, daemon=True).start()
threading.Thread(target=follow_notifications, daemon=True).start()
follow_notifications()
