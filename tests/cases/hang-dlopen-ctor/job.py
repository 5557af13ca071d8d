import ctypes


def load_backend():
    ctypes.CDLL("./libbackend.so")


print("READY")
load_backend()
