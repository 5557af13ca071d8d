import multiprocessing
from subprocess import DEVNULL, PIPE, Popen


def serve_orders(orders, parents_end):
    parents_end.close()
    while orders.recv():
        pass


def finish_archive(gzip):
    gzip.stdin.write(b"weights")
    gzip.stdin.close()
    gzip.wait()


gzip = Popen(["gzip"], stdin=PIPE, stdout=DEVNULL)
orders, to_worker = multiprocessing.Pipe(duplex=False)
multiprocessing.get_context("fork").Process(target=serve_orders, args=[orders, to_worker]).start()
print("READY", flush=True)
finish_archive(gzip)
to_worker.send(None)
