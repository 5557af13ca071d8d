# Modelled on https://github.com/verl-project/verl/issues/658
import time

import numpy as np
import ray


@ray.remote(num_cpus=1)
class RolloutWorker:
    def __init__(self):
        self.weights = np.random.default_rng(0).standard_normal((300, 300))

    def generate_sequences(self, seconds):
        state = self.weights
        tokens = 0
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            state = np.tanh(state @ self.weights)
            time.sleep(0.02)  # The device's share of the step.
            tokens += 1
        return tokens


def fit():
    workers = [RolloutWorker.remote() for _ in range(2)]
    for step in range(30):
        lengths = [0.3, 0.3]
        if step >= 4:
            lengths[step % 2] = 24
        outputs = [
            worker.generate_sequences.remote(length) for worker, length in zip(workers, lengths)
        ]
        if step == 4:
            print("READY")
        print(f"step {step}: {ray.get(outputs)} tokens")


ray.init(num_cpus=2, include_dashboard=False, object_store_memory=100 * 2**20)
fit()
