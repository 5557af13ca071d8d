import os
import time


def watch_for_checkpoint():
    while not os.path.exists("next.ckpt"):
        time.sleep(0.1)


print("READY")
watch_for_checkpoint()
