import gpu_job


def read_loss():
    return loss.item()


loss = gpu_job.ones(1)
print("READY")
while True:
    gpu_job.launch(0.3)
    read_loss()
