import multiprocessing
import signal


def featurize(item):
    if item == 3:
        signal.raise_signal(signal.SIGKILL)  # as the OOM killer would
    return item


def preprocess():
    with multiprocessing.get_context("fork").Pool(2) as pool:
        print("READY")
        pool.map(featurize, range(8), chunksize=1)


preprocess()
