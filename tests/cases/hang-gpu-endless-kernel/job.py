import itertools

import gpu_job


def read_loss(step):
    gpu_job.launch(0.02 if step < 1000 else gpu_job.FOR_EVER)
    return loss.item()


loss = gpu_job.ones(1)
print("READY")
for step in itertools.count():
    read_loss(step)
