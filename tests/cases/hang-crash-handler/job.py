import ctypes
import threading


def decode_image():
    ctypes.CDLL("./libframes.so").release_frame_twice()


# malloc takes its lock only once there has been a second thread.
thread = threading.Thread()
thread.start()
thread.join()
print("READY")
decode_image()
