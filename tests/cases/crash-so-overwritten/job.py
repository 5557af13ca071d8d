import ctypes
import subprocess

library = ctypes.CDLL("./libscore.so")


def score():
    return library.score_batch()


score()
subprocess.run(["cp", "rebuilt.so", "libscore.so"], check=True)
score()
