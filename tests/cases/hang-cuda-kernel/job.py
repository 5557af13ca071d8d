import torch

import real_gpu


def read_loss():
    return loss.item()


loss = torch.ones(1, device="cuda")
real_gpu.launch(real_gpu.FOR_EVER)
print("READY")
read_loss()
