import datetime

import torch
import torch.distributed as dist

import background


def validate(model):
    model.eval()
    print("READY", flush=True)
    with torch.no_grad():
        model(torch.randn(8, 4))


def wait_for_validation():
    dist.barrier()


background.start()
dist.init_process_group("gloo", timeout=datetime.timedelta(days=365))
network = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.BatchNorm1d(4))
model = torch.nn.parallel.DistributedDataParallel(network)
for _ in range(3):
    model(torch.randn(8, 4)).sum().backward()
if dist.get_rank() == 0:
    validate(model)
wait_for_validation()
