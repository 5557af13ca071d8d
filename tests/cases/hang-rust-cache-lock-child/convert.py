import fcntl


def convert_weights():
    with open("cache.lock") as cache:
        print("READY", flush=True)
        fcntl.flock(cache, fcntl.LOCK_SH)


convert_weights()
