import subprocess
import threading
import time


def beat():
    while True:
        time.sleep(1)


def transcode():
    subprocess.Popen(["head", "-c", "4M", "/dev/zero"], stdout=subprocess.PIPE).wait()


threading.Thread(target=beat, daemon=True).start()
print("READY", flush=True)
transcode()
