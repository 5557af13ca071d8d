import ctypes

ctypes.CDLL("./libvocab.so").token_at(ctypes.c_size_t(7))
