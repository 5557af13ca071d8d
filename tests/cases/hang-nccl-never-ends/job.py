import torch.distributed as dist

import gpu_job


def train_step():
    gpu_job.launch()
    dist.all_reduce(loss)
    return loss[0].item()


gpu_job.join(connect_at_once=True)
loss = gpu_job.ones()
train_step()
print("READY")
while True:
    train_step()
