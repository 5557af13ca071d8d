import ctypes

runtime = ctypes.CDLL("./libruntime.so")


def select_backend():
    runtime.load_backend(b"./libbackend.so")


print("READY", flush=True)
select_backend()
