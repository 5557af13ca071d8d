"""Ray, Dask, Jupyter and joblib: waits that end in another process of a runtime."""
import asyncio
import os
import signal
import time
from pathlib import Path

from pace import GAP, WAIT, burn, compute, ready, run_named, ticks


def start_ray(cpus=1):
    # These keep Ray from looking for the node's address and for a cloud's metadata.
    os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
    Path("~/ray_bootstrap_config.yaml").expanduser().write_text("provider: {type: local}\n")
    import ray
    ray.init(num_cpus=cpus, include_dashboard=False, object_store_memory=80 << 20)
    return ray


def ray_task():
    ray = start_ray()
    result = ray.remote(compute).remote(7)
    ready()
    assert ray.get(result) == 7


def ray_actor():
    ray = start_ray()

    @ray.remote
    class Trainer:
        def fit(self):
            return compute(7)

    trainer = Trainer.remote()
    ready()
    done, _ = ray.wait([trainer.fit.remote()])
    assert ray.get(done) == [7]


def ray_idle():
    ray = start_ray()
    assert ray.get(ray.remote(lambda: 7).remote()) == 7
    ready()
    while True:
        signal.pause()


def ray_light():
    ray = start_ray()

    @ray.remote
    class Replica:
        async def answer(self):
            return await asyncio.sleep(1, 7)

    called, idle = Replica.remote(), Replica.remote()
    assert ray.get([called.answer.remote(), idle.answer.remote()]) == [7, 7]
    ready()
    for _ in ticks(GAP):
        assert ray.get(called.answer.remote()) == 7
    assert ray.get(idle.answer.remote()) == 7


def ray_heavy():
    ray = start_ray(cpus=2)

    @ray.remote
    def score():
        burn(0.005)
        time.sleep(0.25)

    pending = [score.remote() for _ in range(50)]
    ready()
    end = time.monotonic() + WAIT
    while pending:
        done, pending = ray.wait(pending)
        ray.get(done)
        if time.monotonic() < end:
            pending.append(score.remote())


def ray_train():
    start_ray(cpus=2)
    import torch
    from ray import train
    from ray.train.torch import TorchTrainer, prepare_model

    def fit():
        model = prepare_model(torch.nn.Linear(8, 1))
        ready()
        # Each rank's own clock could give it another number of steps.
        for _ in range(round(WAIT / GAP)):
            # One rank's work is enough to slow both, and costs half as much.
            if train.get_context().get_world_rank() == 0:
                compute(seconds=GAP)
            model(torch.ones(8)).backward()
            train.report({})

    TorchTrainer(fit, scaling_config=train.ScalingConfig(num_workers=2)).fit()


def start_dask():
    from distributed import Client
    return Client(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None)


def dask_result():
    with start_dask() as client:
        ready()
        assert client.submit(compute, 7).result() == 7


def dask_idle():
    with start_dask() as client:
        ready()
        time.sleep(WAIT)
        assert client.submit(abs, -7).result() == 7


def run_cell(code, after=0):
    from jupyter_client.manager import start_new_kernel
    manager, client = start_new_kernel()
    ready()
    time.sleep(after)
    assert client.execute_interactive(code)["content"]["status"] == "ok"
    client.stop_channels()
    manager.shutdown_kernel()


def jupyter_cell():
    run_cell("import pace; pace.compute()")


def jupyter_idle():
    run_cell("1 + 1", after=WAIT)


def joblib_idle():
    from joblib import Parallel, delayed
    with Parallel(2) as parallel:
        parallel(delayed(abs)(number) for number in range(9))
        ready()
        time.sleep(WAIT)
        assert parallel([delayed(abs)(-7)]) == [7]


if __name__ == "__main__":
    run_named(globals())
