import itertools
import socket

import torch
import torch.distributed as dist

import gpu_job


def serve(count):
    if (gpu_job.RANK, count) == (0, 5):
        print("READY")
        socket.create_server(("127.0.0.1", 0)).accept()
    dist.broadcast(request, 0)
    request[0].item()
    gpu_job.launch()
    dist.all_reduce(request)
    torch.cuda.synchronize()


gpu_job.join()
request = gpu_job.ones()
for count in itertools.count():
    serve(count)
