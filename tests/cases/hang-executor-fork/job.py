import multiprocessing
import time
from concurrent.futures import ThreadPoolExecutor

readers = ThreadPoolExecutor(1)


def read_shard(number):
    return readers.submit(time.sleep, number / 100).result()


read_shard(1)
worker = multiprocessing.get_context("fork").Process(target=read_shard, args=[2])
worker.start()
print("READY", flush=True)
worker.join()
