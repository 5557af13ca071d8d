import socket

import torch
import torch.distributed as dist

from real_gpu import fork_nccl_ranks


def serve(rank):
    request = torch.ones(64, device="cuda")
    dist.broadcast(request, 0)
    if rank == 0:
        print("READY")
        socket.create_server(("127.0.0.1", 0)).accept()
    dist.broadcast(request, 0)
    request[0].item()


fork_nccl_ranks(serve, 2)
