import hashlib
import threading


def crunch():
    hashlib.pbkdf2_hmac("sha256", b"key", b"salt", 1_000_000_000)


thread = threading.Thread(target=crunch)
thread.start()
print("READY")
thread.join()
