# Modelled on https://github.com/huggingface/open-r1/issues/617
# and https://github.com/ray-project/ray/issues/15211
import ray
from ray.util.placement_group import placement_group
from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy


@ray.remote(num_cpus=1)
class ModelWorker:
    def load(self, name):
        return f"{name} loaded"


def start_worker(group, name):
    strategy = PlacementGroupSchedulingStrategy(group)
    worker = ModelWorker.options(scheduling_strategy=strategy).remote()
    print(ray.get(worker.load.remote(name)))
    return worker


def create_policy():
    group = placement_group([{"CPU": 1}])
    ray.get(group.ready())
    return start_worker(group, "policy")


def create_vllm_engines(count):
    group = placement_group([{"CPU": 1}] * count)
    print("READY")
    ray.get(group.ready())
    return [start_worker(group, "engine") for _ in range(count)]


ray.init(num_cpus=2, include_dashboard=False, object_store_memory=100 * 2**20)
policy = create_policy()
engines = create_vllm_engines(2)
print("training starts")
