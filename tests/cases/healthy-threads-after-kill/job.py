import multiprocessing
import queue
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor


def upload(parts):
    parts.get()
    time.sleep(600)
    parts.task_done()


def flush_uploads():
    parts = queue.Queue()
    parts.put("weights")
    threading.Thread(target=upload, args=[parts]).start()
    parts.join()


def back_off():
    time.sleep(600)


def probe():
    time.sleep(1)
    signal.raise_signal(signal.SIGKILL)


prober = multiprocessing.Process(target=probe)
prober.start()
prober.join()
threading.Thread(target=flush_uploads).start()
print("READY", flush=True)
ThreadPoolExecutor().submit(back_off).result()
