import torch

import real_gpu

torch.cuda.init()
print("READY")
while True:
    real_gpu.launch(0.2)
    torch.cuda.synchronize()
