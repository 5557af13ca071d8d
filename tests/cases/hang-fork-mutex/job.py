import ctypes
import os

logger = ctypes.CDLL("./liblogger.so")


def save_snapshot():
    logger.log_line(b"saving")


logger.start_flush()
child = os.fork()
if child == 0:
    save_snapshot()
    os._exit(0)
logger.finish_flush()
logger.log_line(b"READY")
os.waitpid(child, 0)
