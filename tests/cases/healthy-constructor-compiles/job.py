import ctypes
import os
import threading
import time

# Called through ctypes, dlopen runs without the GIL, as when a native library loads a plugin.
dlopen = ctypes.CDLL(None).dlopen
dlopen.restype = ctypes.c_void_p


def load_codec():
    while not os.path.exists("compiling"):
        time.sleep(0.05)
    print("READY", flush=True)
    assert ctypes.CDLL("./libcodec.so").codec_version() == 1


def load_kernels():
    assert dlopen(b"./libkernels.so", os.RTLD_NOW)


threading.Thread(target=load_codec).start()
load_kernels()
