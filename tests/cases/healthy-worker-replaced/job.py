import multiprocessing
import queue
import threading
import time

context = multiprocessing.get_context("fork")
requests = queue.Queue()


def work(tasks, results):
    for seconds in iter(tasks.get, None):
        time.sleep(seconds)
        results.put(seconds)


def start_worker():
    tasks, results = context.Queue(), context.Queue()
    process = context.Process(target=work, args=[tasks, results], daemon=True)
    process.start()
    return process, tasks, results


def accept_requests():
    requests.put(600)
    requests.put(0)
    time.sleep(600)
    requests.put(None)


threading.Thread(target=accept_requests).start()
worker, tasks, results = start_worker()
for request in iter(requests.get, None):
    tasks.put(request)
    try:
        results.get(timeout=2)
        print("READY")
    except queue.Empty:
        worker.kill()
        worker.join()
        worker, tasks, results = start_worker()
