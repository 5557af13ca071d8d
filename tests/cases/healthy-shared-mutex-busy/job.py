import ctypes
import mmap
import os
import threading
import time
import zlib

PTHREAD_PROCESS_SHARED = 1
libc = ctypes.CDLL(None)
index_lock = ctypes.byref(ctypes.c_char.from_buffer(mmap.mmap(-1, mmap.PAGESIZE)))
is_building = threading.Event()


def build_index():
    libc.pthread_mutex_lock(index_lock)
    is_building.set()
    for _ in range(6000):
        zlib.compress(os.urandom(1 << 16))
        time.sleep(0.05)
    libc.pthread_mutex_unlock(index_lock)


def query_index():
    libc.pthread_mutex_lock(index_lock)
    libc.pthread_mutex_unlock(index_lock)


attributes = ctypes.byref(ctypes.c_long())
libc.pthread_mutexattr_init(attributes)
libc.pthread_mutexattr_setpshared(attributes, PTHREAD_PROCESS_SHARED)
libc.pthread_mutex_init(index_lock, attributes)
threading.Thread(target=build_index).start()
is_building.wait()
child = os.fork()
if child == 0:
    query_index()
    os._exit(0)
print("READY")
os.waitpid(child, 0)
