import multiprocessing
import os
import time
from subprocess import PIPE, Popen


def train(records):
    print("READY")
    while os.read(records, 16):
        sum(value * value for value in range(20000))
        time.sleep(0.5)


decoder = Popen(["cat", "/dev/zero"], stdout=PIPE)
trainer = multiprocessing.get_context("fork").Process(target=train, args=[decoder.stdout.fileno()])
trainer.start()
decoder.stdout.close()
decoder.wait()
trainer.join()
