import ctypes
import os
import threading

libc = ctypes.CDLL(None)
mutex = ctypes.create_string_buffer(64)
is_held = threading.Event()


def hold():
    libc.pthread_mutex_lock(mutex)
    is_held.set()
    threading.Event().wait()


threading.Thread(target=hold).start()
is_held.wait()
if os.fork():
    os.wait()
else:
    loader = threading.Thread(target=libc.pthread_mutex_lock, args=[mutex])
    loader.start()
    print("READY", flush=True)
    while loader.is_alive():
        loader.join(1)
