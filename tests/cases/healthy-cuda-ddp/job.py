import torch

import real_gpu


def train(rank):
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(512, 512).cuda())
    batch = torch.ones(64, 512, device="cuda")
    print("READY")
    while True:
        real_gpu.launch(0.1)
        loss = model(batch).sum()
        loss.backward()
        loss.item()


real_gpu.fork_nccl_ranks(train, 2)
