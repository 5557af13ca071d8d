"""Ways to spend the long wait. They are light, since two cores carry all the programs."""
import os
import sys
import threading
import time

WAIT = float(os.environ["WAIT_SECONDS"])
# A gap between events that is longer than hang-after, and shorter than stall-after.
GAP = WAIT / 5
BURST_S = 0.17


def ready():
    print("READY", flush=True)


def ticks(period=1, seconds=WAIT):
    """Yields once a period until the wait is over."""
    end = time.monotonic() + seconds
    while (begin := time.monotonic()) < end:
        yield
        time.sleep(max(period / 4, begin + period - time.monotonic()))


def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(number * number for number in range(20_000))


def compute(result=None, seconds=WAIT):
    for _ in ticks(seconds=seconds):
        burn(BURST_S)
    return result


def write_slowly(file):
    for _ in ticks():
        file.write(os.urandom(64 << 10))
        file.flush()


def in_thread(function, *arguments):
    threading.Thread(target=function, args=arguments, daemon=True).start()


def run_named(functions):
    functions[sys.argv[1]]()
