"""A small Ray node, for a job that ray-run has started."""
import subprocess
import sys

import ray

OBJECT_BYTES = 100 << 20


def start_own():
    ray.init(num_cpus=3, include_dashboard=False, object_store_memory=OBJECT_BYTES,
             _node_ip_address="127.0.0.1")


def start_apart():
    """As on a cluster, where the workers are no descendants of the driver."""
    subprocess.run([sys.executable, "-m", "ray.scripts.scripts", "start", "--head", "--num-cpus=3",
                    "--include-dashboard=false", f"--object-store-memory={OBJECT_BYTES}",
                    "--node-ip-address=127.0.0.1", "--disable-usage-stats"],
                   check=True, start_new_session=True)
    ray.init("127.0.0.1:6379", _node_ip_address="127.0.0.1")
