import queue
import threading

metrics = queue.Queue()


def write_metrics():
    with open("metrics.txt", "w") as file:
        for loss in iter(metrics.get, None):
            print(loss, file=file)


threading.Thread(target=write_metrics).start()
for step in range(1, 10):
    metrics.put(1 / step)
print("READY")
