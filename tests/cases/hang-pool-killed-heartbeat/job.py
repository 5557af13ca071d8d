import multiprocessing
import signal
import time
from concurrent.futures import ThreadPoolExecutor


def beat():
    while True:
        time.sleep(1)


def fit(fold):
    time.sleep(1)
    print("READY", flush=True)
    signal.raise_signal(signal.SIGKILL)


pool = multiprocessing.Pool(1)
ThreadPoolExecutor().submit(beat)
pool.map(fit, [0])
