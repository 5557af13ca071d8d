import atexit
import math
import queue
import threading

records = queue.Queue()


def write_metrics():
    with open("metrics.log", "w") as log:
        while True:
            loss = records.get()
            if math.isnan(loss):
                continue
            print(loss, file=log, flush=True)
            records.task_done()


@atexit.register
def flush_metrics():
    print("READY", flush=True)
    records.join()


threading.Thread(target=write_metrics, daemon=True).start()
for loss in 0.9, 0.7, math.nan, 0.6:
    records.put(loss)
