import ctypes

registry = ctypes.CDLL("./libregistry.so")


def warm_up():
    registry.registry_warm_up()


print("READY", flush=True)
warm_up()
