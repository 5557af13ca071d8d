"""Under a real launcher, one stuck rank is one alarm that names it."""
import pytest

from harness import bed

TORCH_JOB = """
import os, subprocess, sys, threading, torch, torch.distributed as dist
def load_shard():
    print("READY")
    threading.Event().wait()
def train(rank):
    dist.init_process_group("gloo", rank=rank, world_size=3)
    dist.barrier()
    if rank == 1:
        load_shard()
    dist.all_reduce(torch.ones(4))
if __name__ == "__main__" and sys.argv[1] == "spawn":
    torch.multiprocessing.spawn(train, nprocs=3)
elif __name__ == "__main__":
    if "LOCAL_RANK" not in os.environ:
        for rank in "12":
            subprocess.Popen([sys.executable, *sys.argv], env={
                **os.environ, "LOCAL_RANK": rank, "NODE_RANK": "0", "WORLD_SIZE": "3"})
    train(int(os.environ.get("LOCAL_RANK", 0)))
"""

TORCHRUN = ["-m", "torch.distributed.run", "--nproc-per-node=3", "--master-addr=127.0.0.1",
            "--master-port=29500", "--local-addr=127.0.0.1"]

# Python's options, and the variables that the first process has.
LAUNCHERS = {
    "torchrun-in-kubeflow": (TORCHRUN, {"RANK": "0", "WORLD_SIZE": "1"}),
    "spawn": ([], {"SLURM_JOB_ID": "7", "SLURM_PROCID": "0"}),
    "as-lightning": ([], {}),
}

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
@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_pytorch(launcher, daemon, journal, jobs, workdir):
    options, variables = LAUNCHERS[launcher]
    (workdir / "job.py").write_text(TORCH_JOB)
    jobs.start(bed.ML_PYTHON, *options, "job.py", launcher,
               env={"GLOO_SOCKET_IFNAME": "lo", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": "29500",
                    **variables}).ready()

    assert_blames_rank_1(daemon, journal, "all_reduce")


@pytest.mark.needs("mpirun")
def test_mpirun(daemon, journal, jobs, workdir):
    (workdir / "job.py").write_text(MPI_JOB)
    jobs.start("mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "btl", "self,vader",
               "--mca", "oob_tcp_if_include", "lo", "-n", 3, bed.PYTHON, "job.py").ready()

    assert_blames_rank_1(daemon, journal, "MPI_Barrier")


LATE_JOB = """
import atexit, datetime, os, time, torch, torch.distributed as dist
dist.init_process_group("gloo")
group = dist.new_group(timeout=datetime.timedelta(seconds=int(os.environ["TIMEOUT"])))
def save_checkpoint():
    print("READY")
    time.sleep(1200)
dist.barrier()
if dist.get_rank() == 0:
    atexit.register(lambda: time.sleep(20))
if dist.get_rank() == 1:
    save_checkpoint()
dist.all_reduce(torch.ones(4), group=group)
"""


def start_late_job(jobs, workdir, timeout):
    (workdir / "job.py").write_text(LATE_JOB)
    for rank in "012":
        jobs.start(bed.ML_PYTHON, "job.py",
                   env={"GLOO_SOCKET_IFNAME": "lo", "MASTER_ADDR": "127.0.0.1", "RANK": rank,
                        "MASTER_PORT": "29500", "WORLD_SIZE": "3", "TIMEOUT": str(timeout)})


@pytest.mark.needs("ML_PYTHON")
@pytest.mark.parametrize("settings", ["", "stderr = no\nexception-messages = no\n"])
def test_a_timeout_names_the_late_rank_and_no_victim_that_is_slow_to_exit(start_daemon, journal,
                                                                          jobs, workdir, settings):
    (workdir / "mlmon.conf").write_text(settings)
    start_daemon("--hang-after", "1h", "--config", workdir / "mlmon.conf")
    start_late_job(jobs, workdir, 10)

    error = journal.wait_for("exception")
    assert error["MLMON_CAUSE"] == "collective-error"
    assert error.report["why"].startswith("all_reduce timed out after 10s; rank 1 (pid ")
    assert error.report["look"].startswith("save_checkpoint")


@pytest.mark.needs("ML_PYTHON")
def test_a_sleep_that_outlasts_the_groups_own_timeout_is_a_hang(daemon, journal, jobs, workdir):
    start_late_job(jobs, workdir, 900)

    alarm = journal.wait_for_alarm()
    assert (alarm["MLMON_CAUSE"], alarm["MLMON_RANK"]) == ("rank-absent", "1")
    assert [group["timeout_ms"] for group in alarm.process["groups"]] == [1_800_000, 900_000]
    assert alarm.process["identity"]["rendezvous"] == "127.0.0.1:29500"
