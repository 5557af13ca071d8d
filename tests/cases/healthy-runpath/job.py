import ctypes
import time

# Again and again, so that some loads come after the daemon has probed this process.
for _ in range(20):
    assert ctypes.CDLL("./libhost.so").load_plugin(), "RUNPATH was ignored"
    time.sleep(0.1)
