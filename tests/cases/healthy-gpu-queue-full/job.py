import torch

import gpu_job

torch.cuda.init()
print("READY")
while True:
    gpu_job.launch(0.005)
