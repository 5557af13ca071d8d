import ctypes
import os
import threading


def fit():
    ctypes.CDLL("./libbooster.so").update_one_iteration()


def call_hook(depth):
    if depth:
        # Recursing through map() deepens the native stack too.
        list(map(call_hook, [depth - 1]))
    else:
        fit()


threading.Thread(target=os.read, args=(os.pipe()[0], 1), daemon=True).start()
print("READY")
call_hook(50)
