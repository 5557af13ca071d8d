import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor, as_completed

import background


def load_model(replicas, all_loaded):
    with replicas.get_lock():
        replicas.value += 1
        cold = replicas.value == 1
    if cold:
        print("READY", flush=True)
        for _ in range(100):
            sum(range(50000))
            time.sleep(1)
    all_loaded.wait()


def embed(text):
    return len(text)


background.start()
shared = multiprocessing.Value("i", 0), multiprocessing.Barrier(3)
with ProcessPoolExecutor(3, initializer=load_model, initargs=shared) as pool:
    futures = [pool.submit(embed, "text") for _ in range(9)]
    assert sum(future.result() for future in as_completed(futures)) == 36
