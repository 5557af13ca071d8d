import subprocess
import sys
import time

READER = "import fcntl; lock = open('weights.lock'); fcntl.flock(lock, fcntl.LOCK_SH)"


def download():
    with open("weights.bin", "wb", buffering=0) as weights:
        for _ in range(3000):
            weights.write(bytes(256))
            time.sleep(0.1)


with open("weights.lock", "w") as lock:
    subprocess.run(["flock", "0"], stdin=lock, check=True)
    readers = [subprocess.Popen([sys.executable, "-c", READER]) for _ in range(2)]
    print("READY")
    download()
sys.exit(max(reader.wait() for reader in readers))
