"""usage: sampled_job.py rank|small|deep

A job that keeps working and sleeping, for a sampler to read.
"""
import os
import sys
import threading
import time

LOADERS = 8
THREADS = 8
DEPTH = 50


def work_and_sleep(items, pause):
    sum(number * number for number in range(items))
    time.sleep(pause)


def descend(depth, items, pause):
    if depth:
        return descend(depth - 1, items, pause)
    while True:
        work_and_sleep(items, pause)


def rank():
    parent = os.getpid()
    for _ in range(LOADERS):
        if not os.fork():
            while os.getppid() == parent:
                work_and_sleep(5000, 0.4)
            os._exit(0)
    print("READY")
    descend(30, 20_000, 0.05)


def small():
    print("READY")
    descend(0, 50_000, 0.002)


def deep():
    for _ in range(THREADS - 1):
        threading.Thread(target=descend, args=[DEPTH, 2000, 0.005], daemon=True).start()
    print("READY")
    descend(DEPTH, 2000, 0.005)


{"rank": rank, "small": small, "deep": deep}[sys.argv[1]]()
