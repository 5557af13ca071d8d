import itertools
import queue

import gpu_job
from captured_step import CapturedStep


def next_batch(step):
    if (gpu_job.RANK, step) == (1, 5):
        print("READY")
        queue.Queue().get()


gpu_job.join()
captured = CapturedStep()
for step in itertools.count():
    next_batch(step)
    captured.replay()
