import ctypes


def forward():
    ctypes.CDLL("./libgemm.so").gemm_kernel_fma4()


forward()
