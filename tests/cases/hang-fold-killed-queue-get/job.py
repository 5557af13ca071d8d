import multiprocessing
import os
import signal
import time

import background


def fit_fold(fold, scores):
    time.sleep(1 + fold)
    if fold == 1:
        print("READY", flush=True)
        os.kill(os.getpid(), signal.SIGKILL)
    scores.put(0.9)


def collect_scores(scores, count):
    return [scores.get() for _ in range(count)]


background.start()
scores = multiprocessing.Queue()
for fold in range(3):
    multiprocessing.Process(target=fit_fold, args=(fold, scores)).start()
print(collect_scores(scores, 3))
