"""How long the event loop keeps others waiting while a very large job hangs."""
import os
import select
import signal
import socket
import time

import figures
import stage
from harness import bed

MOST_SECONDS = 180
# All wait for a reply that never comes.
HANGS = """
import os, socket, sys, threading
processes, threads = map(int, sys.argv[1:])
server = socket.create_server(("127.0.0.1", 0))
client = socket.create_connection(server.getsockname())
client.send(b"?")
threading.stack_size(1 << 16)
for _ in range(processes - 1):
    if not os.fork():
        client.recv(1)
for _ in range(threads - 1):
    threading.Thread(target=client.recv, args=[1]).start()
print("READY")
os.wait() if processes > 1 else client.recv(1)
"""


def time_answer():
    """Of a request that the service refuses at once."""
    begin = time.perf_counter()
    with socket.socket(socket.AF_UNIX) as client:
        client.connect("/run/mlmon/control")
        client.sendall(b"{}\n")
        client.recv(1)
    return time.perf_counter() - begin


def longest_stall(processes, threads):
    """From when the job has started until its hang is in the journal."""
    with stage.daemon("--hang-after", "2s"):
        reports = stage.start("journalctl", "--quiet", "--follow", "--lines=0", "--output=cat",
                              "--output-fields=MLMON_CAUSE", "MLMON_KIND=hang")
        job = stage.start_ready(bed.PYTHON, "-c", HANGS, processes, threads, start_new_session=True)
        longest, delay, begin = 0, 0, time.monotonic()
        while delay < MOST_SECONDS and not select.select([reports.stdout], [], [], 0.005)[0]:
            longest, delay = max(longest, time_answer()), time.monotonic() - begin
    os.killpg(job.pid, signal.SIGKILL)
    stage.end(job)
    return longest, delay


def measure():
    for name, size in {"2,000 processes": (2000, 1), "10,000 threads": (1, 10000)}.items():
        longest, delay = longest_stall(*size)
        figures.row(f"Longest stall of the event loop, {name} hanging",
                    figures.show([longest], "ms"),
                    f"reported after {delay:.0f} s" if delay < MOST_SECONDS else "with no report",
                    "50 ms", longest < 0.05)
