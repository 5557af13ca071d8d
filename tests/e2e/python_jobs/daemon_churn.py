"""usage: daemon_churn.py MLMON FUSE_CASE SECONDS SEED

Starts and ends daemons while jobs fork, exec, load libraries, spin and block on FUSE. Prints how
many daemons it has started.
"""
import os
import random
import signal
import subprocess
import sys
import tempfile
import time

LOADER = """
import _ctypes, os, subprocess
while True:
    _ctypes.dlclose(_ctypes.dlopen("libgomp.so.1"))
    subprocess.run(["true"])
    if not os.fork():
        try:
            _ctypes.dlopen("libmissing.so")
        finally:
            os._exit(0)
    os.wait()
"""
# More children than may have probes, which all end at once.
FORKER = """
import os, signal
for _ in range(400):
    if not os.fork():
        break
signal.pause()
"""
SPINNER = "import itertools; any(itertools.repeat(0))"

mlmon, fuse_case, seconds, seed = sys.argv[1:]
chance = random.Random(int(seed))
commands = [*([sys.executable, "-c", code] for code in (LOADER, FORKER, SPINNER)),
            ["unshare", "--mount", sys.executable, fuse_case]]
deadline = time.monotonic() + float(seconds)
rounds = 0
while time.monotonic() < deadline:
    with tempfile.TemporaryDirectory() as folder:
        os.mkdir(folder + "/mnt")
        daemon = subprocess.Popen([mlmon, "daemon", "--hang-after", "2s"])
        jobs = [subprocess.Popen(["nice", *command], cwd=folder, start_new_session=True)
                for command in commands]
        time.sleep(chance.uniform(1, 30))
        endings = [lambda: daemon.send_signal(chance.choice([signal.SIGTERM, signal.SIGKILL])),
                   *[lambda job=job: os.killpg(job.pid, signal.SIGKILL) for job in jobs]]
        for end in chance.sample(endings, len(endings)):
            end()
        for process in [daemon, *jobs]:
            process.wait()
    rounds += 1
print("rounds", rounds)
