import ctypes
import threading

# PyDLL keeps the GIL during a call, as an extension does unless it releases it.
weights = ctypes.PyDLL("./libweights.so")
loaded = threading.Event()


def show_progress():
    while not loaded.wait(0.5):
        pass


def load_model():
    assert weights.weights_load(12)
    loaded.set()


threading.Thread(target=show_progress).start()
print("READY", flush=True)
load_model()
