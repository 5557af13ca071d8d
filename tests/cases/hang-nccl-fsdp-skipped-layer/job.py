import itertools

import torch
from torch.distributed.fsdp import fully_shard

import gpu_job


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.vision = torch.nn.Linear(1536, 768)
        self.text = torch.nn.Linear(768, 768)

    def forward(self, text, image):
        return self.text(text if image is None else text + self.vision(image))


def train_step(text, image):
    gpu_job.launch()
    loss = model(text, image).sum()
    loss.backward()
    return loss.item()


gpu_job.join()
model = Model().cuda()
for module in (model.vision, model.text, model):
    fully_shard(module)
text, image = torch.ones(8, 768, device="cuda"), torch.ones(8, 1536, device="cuda")
for step in itertools.count():
    if (gpu_job.RANK, step) == (2, 5):
        print("READY")
        image = None
    train_step(text, image)
