import asyncio
import functools
import multiprocessing
import os
import threading


@functools.cache
def io_loop(pid):
    """One loop for each process, because a fork does not copy the loop's thread."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


async def get_object(name, retry_after):
    await asyncio.sleep(retry_after)
    return name.encode()


def read_object(name, retry_after=0):
    request = get_object(name, retry_after)
    return asyncio.run_coroutine_threadsafe(request, io_loop(os.getpid())).result()


def load_shard():
    print("READY", flush=True)
    assert read_object("shard-0", retry_after=60)


read_object("manifest")
worker = multiprocessing.get_context("fork").Process(target=load_shard)
worker.start()
worker.join()
assert worker.exitcode == 0
