"""Under a real launcher, one stuck rank is one alarm that names it."""
import pytest

from harness import bed

TORCH_JOB = """
import threading, torch, torch.distributed as dist
dist.init_process_group("gloo")
dist.barrier()
def load_shard():
    print("READY")
    threading.Event().wait()
if dist.get_rank() == 1:
    load_shard()
dist.all_reduce(torch.ones(4))
"""

MPI_JOB = """
import ctypes, os, time
mpi = ctypes.CDLL("libmpi.so.40", ctypes.RTLD_GLOBAL)
world = ctypes.byref(ctypes.c_char.in_dll(mpi, "ompi_mpi_comm_world"))
mpi.MPI_Init(None, None)
mpi.MPI_Barrier(world)
def load_shard():
    print("READY")
    time.sleep(86400)
if os.environ["OMPI_COMM_WORLD_RANK"] == "1":
    load_shard()
mpi.MPI_Barrier(world)
"""


def assert_blames_rank_1(daemon, journal, call):
    alarm = journal.wait_for_alarm()
    daemon.settle()

    assert len(journal.alarms()) == 1
    assert (alarm["MLMON_CAUSE"], alarm["MLMON_RANK"]) == ("rank-absent", "1")
    assert alarm.report["why"].startswith("rank 1 ")
    assert alarm.report["look"].startswith("load_shard")
    assert alarm.report["others"].startswith(f"ranks 0, 2 in {call}")


@pytest.mark.needs("ML_PYTHON")
def test_torchrun(daemon, journal, jobs, workdir):
    (workdir / "job.py").write_text(TORCH_JOB)
    jobs.start(bed.ML_PYTHON, "-m", "torch.distributed.run", "--nproc-per-node=3",
               "--master-addr=127.0.0.1", "--master-port=29500", "--local-addr=127.0.0.1", "job.py",
               env={"GLOO_SOCKET_IFNAME": "lo"}).ready()

    assert_blames_rank_1(daemon, journal, "all_reduce")


@pytest.mark.needs("mpirun")
def test_mpirun(daemon, journal, jobs, workdir):
    (workdir / "job.py").write_text(MPI_JOB)
    jobs.start("mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "btl", "self,vader",
               "--mca", "oob_tcp_if_include", "lo", "-n", 3, bed.PYTHON, "job.py").ready()

    assert_blames_rank_1(daemon, journal, "MPI_Barrier")
