import ctypes

engine = ctypes.PyDLL("./libengine.so")


@ctypes.CFUNCTYPE(ctypes.c_int)
def custom_operator():
    return 1


def predict():
    return engine.engine_infer(custom_operator)


print("READY", flush=True)
predict()
