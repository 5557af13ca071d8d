import multiprocessing
import os
import subprocess

context = multiprocessing.get_context("fork")


def simulate(index, connection):
    while True:
        action = connection.recv()
        if (index, action) == (1, 20):
            # Stands for a memory watchdog.
            subprocess.run(f"kill -KILL {os.getpid()}", shell=True)
        connection.send([action] * 4)


def collect_observations(channels):
    return [ours.recv() for ours, _ in channels]


channels = [context.Pipe() for _ in range(3)]
for index, (_, theirs) in enumerate(channels):
    context.Process(target=simulate, args=[index, theirs], daemon=True).start()
for step in range(100):
    if step == 20:
        print("READY", flush=True)
    for ours, _ in channels:
        ours.send(step)
    collect_observations(channels)
