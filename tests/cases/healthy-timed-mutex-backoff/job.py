import ctypes

placement = ctypes.CDLL("./libplacement.so")
print("READY", flush=True)
placement.rebalance()
