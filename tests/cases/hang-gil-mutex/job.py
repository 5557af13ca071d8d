import ctypes
import threading

without_gil, with_gil = ctypes.CDLL("./libcache.so"), ctypes.PyDLL("./libcache.so")


def evict_loop():
    without_gil.cache_evict(ctypes.CFUNCTYPE(None)(lambda: None))


def read_stats():
    with_gil.cache_size()


threading.Thread(target=evict_loop).start()
without_gil.wait_for_eviction()
print("READY")
read_stats()
