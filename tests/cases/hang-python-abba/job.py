import threading
import time
from pathlib import Path

model_lock, log_lock = threading.Lock(), threading.Lock()
both_hold_one = threading.Barrier(2)


def heartbeat():
    while True:
        Path("alive").write_text(str(time.time()))
        time.sleep(1)


def save_checkpoint():
    with model_lock:
        both_hold_one.wait()
        with log_lock:
            pass


def log_weights():
    with log_lock:
        both_hold_one.wait()
        with model_lock:
            pass


threading.Thread(target=heartbeat, daemon=True).start()
threading.Thread(target=log_weights).start()
print("READY")
save_checkpoint()
