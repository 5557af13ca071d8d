import ctypes


def preload_driver():
    ctypes.CDLL("./libbroken.so")


preload_driver()
