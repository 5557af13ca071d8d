import ctypes


def import_plugins():
    ctypes.CDLL("./libops.so", ctypes.RTLD_GLOBAL)
    import _extra_ops  # noqa: F401


import_plugins()
