# Modelled on https://github.com/ray-project/ray/issues/3307
# and https://github.com/ray-project/ray/issues/4604
import time

import ray

MAX_STALENESS = 4


@ray.remote(num_cpus=1)
class Sampler:
    def __init__(self):
        self.version = 0

    def refresh_weights(self):
        self.version = ray.get(ray.get_actor("learner").get_weights.remote())

    def sample(self, version):
        if version - self.version > MAX_STALENESS:
            self.refresh_weights()
        time.sleep(0.2)
        return [1.0, 0.0, 1.0]


@ray.remote(num_cpus=1)
class Learner:
    def __init__(self, sampler):
        self.sampler = sampler
        self.version = 0

    def get_weights(self):
        return self.version

    def request_rollouts(self):
        return ray.get(self.sampler.sample.remote(self.version))

    def train_step(self):
        rewards = self.request_rollouts()
        self.version += 1
        return sum(rewards) / len(rewards)


def fit():
    learner = Learner.options(name="learner").remote(Sampler.remote())
    for step in range(100):
        result = learner.train_step.remote()
        if step == MAX_STALENESS + 1:
            print("READY")
        print(f"step {step}: reward {ray.get(result):.2f}")


ray.init(num_cpus=2, include_dashboard=False, object_store_memory=100 * 2**20)
fit()
