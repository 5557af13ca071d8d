import ctypes

runtime = ctypes.CDLL("./libruntime.so")
Work = ctypes.CFUNCTYPE(None)


def whiten():
    print("READY")
    runtime.run_and_wait(Work(lambda: None))


def fit():
    runtime.start()
    runtime.run_and_wait(Work(whiten))


fit()
