import subprocess
import time

with subprocess.Popen("./predict", stdout=subprocess.PIPE) as predictor:
    predictor.stdout.readline()
    print("READY", flush=True)
    for _ in range(20):
        time.sleep(5)
        predictor.stdout.readline()
    assert len(predictor.stdout.readlines()) == 20000 - 21
assert predictor.returncode == 0
