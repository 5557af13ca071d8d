import ctypes

ctypes.CDLL("./libuploader.so").start_uploader()
print("READY")
