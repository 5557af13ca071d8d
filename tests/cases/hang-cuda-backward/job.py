import torch

import real_gpu


def check_gradient(gradient):
    real_gpu.launch(real_gpu.FOR_EVER)
    print("READY")
    assert gradient.isfinite().all()


weight = torch.ones(8, device="cuda", requires_grad=True)
weight.register_hook(check_gradient)
weight.square().sum().backward()
