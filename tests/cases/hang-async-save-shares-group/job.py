import time

import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp


class SlowToPlan(dcp.DefaultSavePlanner):
    def create_local_plan(self):
        time.sleep(0.3)
        return super().create_local_plan()


def prune_old_checkpoints():
    time.sleep(1)


def save_checkpoint(step):
    pending = dcp.async_save(model.state_dict(), checkpoint_id=f"step-{step}", planner=SlowToPlan())
    if dist.get_rank() == 0:
        prune_old_checkpoints()
    dist.barrier()
    return pending


dist.init_process_group("gloo")
model = torch.nn.Linear(64, 64)
for step in range(3):
    dist.all_reduce(model(torch.ones(64)).detach())
    print("READY")
    save_checkpoint(step).result()
