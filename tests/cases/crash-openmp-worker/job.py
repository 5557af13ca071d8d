import ctypes


def embed():
    ctypes.CDLL("./libops.so").gather()


embed()
