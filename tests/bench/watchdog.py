"""Whether a late rank is named before PyTorch's watchdog ends the job, at the default settings."""
import json
import subprocess
import time

import figures
import stage
from harness import bed

TIMEOUT_S = 100
SUPPORT = bed.TESTS / "cases/support"
JOB = f"""
import itertools, time
import torch.distributed as dist
import gpu_job

def save_checkpoint():
    print("READY")
    time.sleep(600)

gpu_job.join()
gpu_job.shorten_timeout({TIMEOUT_S})
loss = gpu_job.ones()
for step in itertools.count():
    if step == 5 and gpu_job.RANK == 1:
        save_checkpoint()
    gpu_job.launch()
    dist.all_reduce(loss)
    loss[0].item()
"""


def measure():
    stage.need("gpu")
    with open("job.py", "w") as file:
        file.write(JOB)
    with stage.daemon():
        stage.start_ready(SUPPORT / "gpu-run", 2, "job.py", stderr=subprocess.DEVNULL,
                          env={**stage.ENVIRONMENT, "PYTHONPATH": str(SUPPORT)})
        stalled_at = time.time()
        entry = stage.wait_for_entry("MLMON_RANK=1", pause=2)
    report = json.loads(entry["MLMON_REPORT"])
    assert report["cause"] in ("rank-absent", "collective-timeout"), report["why"]
    assert "save_checkpoint" in report["look"], report["look"]
    seconds = int(entry["__REALTIME_TIMESTAMP"]) / 1e6 - stalled_at
    figures.row("From a rank's stall on NCCL to the alarm that names it",
                figures.show([seconds], "s"), f"the watchdog aborts after {TIMEOUT_S} s",
                "before the abort", report["kind"] == "hang" and seconds < TIMEOUT_S)
