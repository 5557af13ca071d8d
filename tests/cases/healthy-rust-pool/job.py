import ctypes
import time

pool = ctypes.CDLL("./libpool.so")
assert pool.pool_square(3) == 9
print("READY")
time.sleep(600)
assert pool.pool_square(4) == 16
