import hashlib
import os
import time
from concurrent.futures import ThreadPoolExecutor


def upload_checkpoint():
    with open("uploaded.txt", "wb", buffering=0) as parts:
        for _ in range(3000):
            parts.write(hashlib.sha256(os.urandom(1 << 18)).digest())
            time.sleep(0.1)


uploads = ThreadPoolExecutor(1)
uploads.submit(upload_checkpoint)
print("READY")
