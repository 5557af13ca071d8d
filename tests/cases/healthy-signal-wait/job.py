import signal
import threading

stopping = threading.Event()


def wait_for_shutdown():
    stopping.wait()


signal.signal(signal.SIGTERM, lambda *_: stopping.set())
print("READY")
wait_for_shutdown()
