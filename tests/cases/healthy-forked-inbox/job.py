import multiprocessing
import queue
import threading


def evaluate(orders):
    inbox = queue.Queue()
    threading.Thread(target=lambda: inbox.put(orders.recv())).start()
    print("READY", flush=True)
    print("evaluating", inbox.get())


orders, to_evaluator = multiprocessing.Pipe(duplex=False)
next_checkpoint = threading.Timer(600, to_evaluator.send, ["step-1000"])
next_checkpoint.start()
evaluator = multiprocessing.get_context("fork").Process(target=evaluate, args=[orders])
evaluator.start()
evaluator.join()
