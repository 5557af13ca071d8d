import fcntl
import multiprocessing

context = multiprocessing.get_context("fork")
both_hold_one = context.Barrier(3)


def lock_both(first_path, second_path):
    with open(first_path, "w") as first, open(second_path, "w") as second:
        fcntl.flock(first, fcntl.LOCK_EX)
        both_hold_one.wait()
        fcntl.flock(second, fcntl.LOCK_EX)


def fetch_model():
    lock_both("model.lock", "dataset.lock")


def fetch_dataset():
    lock_both("dataset.lock", "model.lock")


fetchers = [context.Process(target=fetch) for fetch in (fetch_model, fetch_dataset)]
for process in fetchers:
    process.start()
both_hold_one.wait()
print("READY")
for process in fetchers:
    process.join()
