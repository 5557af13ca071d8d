import multiprocessing
import subprocess
from concurrent.futures import ProcessPoolExecutor


def export_model(name):
    # Stands for a converter that waits for a remote build.
    subprocess.run(["sleep", "30"], check=True)
    with open(name, "w") as exported:
        exported.write("done")


if __name__ == "__main__":
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    pool.submit(int).result()
    for name in "best.onnx", "last.onnx":
        pool.submit(export_model, name)
    print("READY", flush=True)
