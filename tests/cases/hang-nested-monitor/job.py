import ctypes

cache = ctypes.CDLL("./libkvcache.so")


def generate():
    cache.schedule_requests()


print("READY", flush=True)
generate()
