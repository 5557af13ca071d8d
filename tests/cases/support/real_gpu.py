"""Work for a real GPU."""
import datetime
import os

import torch
import torch.distributed as dist

from ranks import fork_ranks

CYCLES_A_SECOND = 2 * 10**9
# Longer than any test, and yet the GPU would be free again if the job were left behind.
FOR_EVER = 200


def launch(seconds):
    torch.cuda._sleep(int(seconds * CYCLES_A_SECOND))


def fork_nccl_ranks(run_rank, count, timeout=600):
    """NCCL lets ranks share one GPU if each claims a host of its own. They then talk over TCP."""
    def join(rank):
        os.environ.update(NCCL_HOSTID=f"host{rank}", NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1")
        dist.init_process_group("nccl", f"file://{os.getcwd()}/meeting", rank=rank,
                                world_size=count, timeout=datetime.timedelta(seconds=timeout))
        run_rank(rank)

    fork_ranks(join, count)
