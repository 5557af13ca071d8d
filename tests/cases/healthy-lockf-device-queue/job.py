import fcntl
import multiprocessing
import subprocess
import time

import background

SWEEP_BYTE, DEVICE_BYTE = 0, 1


def run_trial(seconds):
    with open("devices.lock", "r+") as locks:
        fcntl.lockf(locks, fcntl.LOCK_EX, 1, DEVICE_BYTE)
        subprocess.run(["sleep", str(seconds)], check=True)


background.start()
with open("devices.lock", "w") as sweep_lock:
    fcntl.lockf(sweep_lock, fcntl.LOCK_EX, 1, SWEEP_BYTE)
    trials = [multiprocessing.Process(target=run_trial, args=(length,)) for length in (100, 1, 1)]
    for trial in trials:
        trial.start()
        time.sleep(0.5)
    print("READY", flush=True)
    for trial in reversed(trials):
        trial.join()
        assert trial.exitcode == 0
