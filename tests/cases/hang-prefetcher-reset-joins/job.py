import ctypes
import time

import background


def next_epoch(library):
    print("READY", flush=True)
    library.prefetcher_reset()


background.start()
library = ctypes.CDLL("./libprefetch.so")
library.prefetcher_start()
time.sleep(1)
next_epoch(library)
