import ray

import ray_node


@ray.remote(num_gpus=1)
def roll_out():
    return 1


ray_node.start_own()
print("READY")
ray.get(roll_out.remote())
