import itertools
import socket

import gpu_job
from captured_step import CapturedStep


def next_batch(step):
    if (gpu_job.RANK, step) == (1, 5):
        server = socket.create_server(("127.0.0.1", 0))
        client = socket.create_connection(server.getsockname())
        print("READY")
        client.sendall(b"GET")
        client.recv(1)


gpu_job.join()
captured = CapturedStep()
for step in itertools.count():
    next_batch(step)
    captured.replay()
