import multiprocessing
import threading


def task():
    threading.Thread(target=threading.Event().wait).start()
    print("READY", flush=True)


worker = multiprocessing.get_context("fork").Process(target=task)
worker.start()
worker.join()
