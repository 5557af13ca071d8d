import gpu_job


def read_loss():
    return loss.item()


loss = gpu_job.ones(1)
gpu_job.launch(gpu_job.FOR_EVER)
print("READY")
read_loss()
