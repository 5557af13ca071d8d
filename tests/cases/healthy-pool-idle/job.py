import multiprocessing
import queue

requests = queue.Queue()


def serve():
    with multiprocessing.get_context("fork").Pool(2) as pool:
        pool.map(abs, range(8), 1)
        print("READY")
        while True:
            pool.map(abs, requests.get())


serve()
