"""usage: steps.py SHAPE. A job whose work is sleep. It slows down once the file "slow" exists."""
import itertools
import os
import subprocess
import sys
import threading
import time


def forward():
    time.sleep(0.03)


def upload_metrics():
    time.sleep(0.15)


def step():
    forward()
    if os.path.exists("slow"):
        upload_metrics()


def train(batches=range(10**9)):
    for _ in batches:
        step()


def in_a_thread():
    thread = threading.Thread(target=train)
    thread.start()
    print("READY", flush=True)
    thread.join()


def two_loops():
    for _ in range(10**9):
        forward()
        if os.path.exists("slow"):
            break
    for _ in range(10**9):
        upload_metrics()


def hoard(kept):
    kept.append(b"x" * (24 << 20))


def leak():
    kept = []
    for _ in range(10**9):
        forward()
        time.sleep(0.2)
        if os.path.exists("slow") and len(kept) < 12:
            hoard(kept)
            print("HOLDS", len(kept), flush=True)


def spin():
    while True:
        sum(range(100_000))


SHAPES = {
    "plain": train,
    "zip": lambda: train(zip(range(10**9), itertools.count())),
    "islice": lambda: train(itertools.islice(itertools.count(), 10**9)),
    "thread": in_a_thread,
    "child": lambda: subprocess.run([sys.executable, __file__, "plain"]),
    "two-loops": two_loops,
    "leak": leak,
    "spin": spin,
}
if sys.argv[1] not in ("thread", "child"):
    print("READY", flush=True)
SHAPES[sys.argv[1]]()
