import multiprocessing


def produce(results):
    results.put(bytes(1 << 20))


def collect():
    context = multiprocessing.get_context("fork")
    results = context.Queue()
    worker = context.Process(target=produce, args=(results,))
    worker.start()
    print("READY")
    worker.join()
    return results.get()


collect()
