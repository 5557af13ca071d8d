"""What the jobs of gpu-run share. It works alike on a real GPU and on the fake one."""
import datetime
import os

import torch
import torch.distributed as dist

RANK = int(os.environ.get("RANK", 0))
SIZE = int(os.environ.get("WORLD_SIZE", 1))
CYCLES_A_SECOND = 2 * 10**9
# Longer than any test, and yet a real GPU would be free again if the job were left behind.
FOR_EVER = 200


def launch(seconds=0.05):
    torch.cuda._sleep(int(seconds * CYCLES_A_SECOND))


def ones(count=64):
    return torch.ones(count, device="cuda")


def choose_device():
    """NCCL lets ranks share one GPU if each claims a host of its own. They then talk over TCP."""
    count = torch.cuda.device_count()
    if count < SIZE:
        os.environ["NCCL_HOSTID"] = f"host{RANK}"
    torch.cuda.set_device(RANK % count)
    return torch.device("cuda", RANK % count)


def join(connect_at_once=False):
    device = choose_device()
    dist.init_process_group("nccl", device_id=device if connect_at_once else None)


def shorten_timeout(seconds):
    """Call it after the first steps, since ranks may start further apart than this."""
    dist.distributed_c10d._set_pg_timeout(datetime.timedelta(seconds=seconds))
