import gpu_job
from captured_step import CapturedStep

gpu_job.join()
captured = CapturedStep()
captured.replay()
print("READY")
while True:
    captured.replay()
