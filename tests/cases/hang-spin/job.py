import ctypes


def train_step():
    ctypes.CDLL("./libdevice.so").wait_for_kernel_done()


print("READY")
train_step()
