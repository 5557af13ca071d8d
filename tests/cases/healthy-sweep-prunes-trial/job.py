import multiprocessing
import time

import background


def run_trial(scores):
    for _ in range(100):
        sum(range(50000))
        time.sleep(1)
    scores.put(0.9)


background.start()
scores = multiprocessing.Queue()
kept, pruned = (multiprocessing.Process(target=run_trial, args=(scores,)) for _ in range(2))
kept.start()
pruned.start()
time.sleep(2)
pruned.kill()
pruned.join()
print("READY", flush=True)
assert scores.get() == 0.9
kept.join()
