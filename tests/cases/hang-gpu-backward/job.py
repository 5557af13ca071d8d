import gpu_job


def check_gradient(gradient):
    gpu_job.launch(gpu_job.FOR_EVER)
    print("READY")
    assert gradient.isfinite().all()


weight = gpu_job.ones().requires_grad_()
weight.register_hook(check_gradient)
weight.square().sum().backward()
