import ctypes


def list_local_devices():
    ctypes.CDLL("./libengine.so").list_devices()


list_local_devices()
