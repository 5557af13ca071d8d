import multiprocessing
import time


def crunch():
    while True:
        sum(range(200_000))
        time.sleep(0.02)


child = multiprocessing.get_context("fork").Process(target=crunch)
child.start()
print("READY")
child.join()
