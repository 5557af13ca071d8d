"""An incident says whose process it was, and which job, rank and GPUs."""
import json
import os
import re
import signal
import stat
from pathlib import Path

import pytest

from harness import bed

CONTAINER = "0123456789abcdef" * 4

# Nothing is behind the device, so only an O_PATH descriptor can be had of it.
OPEN_GPU = """
import os, sys
os.set_inheritable(os.open("nvidia5", os.O_PATH), True)
os.execv(sys.argv[1], sys.argv[1:])
"""

RETITLE = """
import ctypes, sys
print("READY")
sys.stdin.readline()
start, end = map(int, open("/proc/self/stat").read().split()[49:51])
ctypes.memset(start, 0, end - start)
ctypes.string_at(0)
"""

LAUNCHER = """
import os, subprocess, sys
ranks = [subprocess.Popen([sys.executable, "-c", sys.argv[1]], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, env={**os.environ, "RANK": str(rank)})
         for rank in range(3)]
for rank in ranks:
    rank.stdout.readline()
print("READY")
sys.stdin.readline()
ranks[1].communicate(b"ctypes.string_at(0)\\n")
ranks[0].communicate(b"os.abort()\\n")
ranks[2].kill()
"""


def test_a_process_that_lived_a_millisecond(daemon, journal, jobs, programs):
    job = jobs.start(programs("crash"), uid=bed.NOBODY, env={
        "SLURM_JOB_ID": "8841", "SLURM_STEP_ID": "2", "SLURM_PROCID": "0", "RANK": "5",
        "WORLD_SIZE": "8", "HF_TOKEN": "hunter2"})

    incident = journal.wait_for("crash", job.pid)
    assert [incident[f"MLMON_{name}"] for name in ("JOB", "STEP", "RANK")] == ["8841", "2", "5"]
    assert incident.process["identity"]["world_size"] == 8
    assert incident.message.splitlines()[0].endswith(f"pid {job.pid}, job 8841 rank 5")
    assert "hunter2" not in str(incident.fields)


def test_the_users_name(daemon, journal, jobs, programs):
    jobs.start("cat", uid=bed.NOBODY)
    daemon.settle()
    job = jobs.start(programs("crash"), uid=bed.NOBODY)

    assert journal.wait_for("crash", job.pid)["MLMON_USER"] == "nobody"


def test_secrets_in_the_command_are_masked(daemon, journal, jobs, programs):
    job = jobs.start(programs("deadlock"), "mutex", "--token=hunter2", "s3://me:hunter2@store/x")

    incident = journal.wait_for("hang", job.pid)
    assert incident.process["command"].endswith("--token=*** s3://me:***@store/x")
    assert "hunter2" not in str(incident.fields)


def test_an_environment_that_was_overwritten(daemon, journal, jobs):
    job = jobs.start(bed.PYTHON, "-c", RETITLE, env={"RANK": "3"}).ready()
    daemon.settle()
    job.proceed()

    assert journal.wait_for("crash", job.pid)["MLMON_RANK"] == "3"


def test_open_gpus(daemon, journal, jobs, programs, workdir):
    os.mknod(workdir / "nvidia5", stat.S_IFCHR | 0o600, os.makedev(195, 5))
    job = jobs.start(bed.PYTHON, "-c", OPEN_GPU, programs("crash"))

    gpus = journal.wait_for("crash", job.pid).process["identity"]["gpus"]
    assert [gpu["minor"] for gpu in gpus] == [5]


def test_rows_of_top_have_it_too(daemon, jobs, mlmon):
    job = jobs.start(bed.PYTHON, "-c", RETITLE, env={"RANK": "3", "SLURM_JOB_ID": "12"}).ready()
    daemon.settle()

    rows = json.loads(mlmon("top", "--json", check=True).stdout)["rows"]
    [identity] = [row["identity"] for row in rows if row["pid"] == job.pid]
    assert (identity["job"], identity["rank"]) == ("12", "3")
    assert re.search(rf"^ *{job.pid} .* 12 +3 .* python", mlmon("top", "--once").stdout, re.M)


def test_ranks_that_are_torn_down_are_no_alarms(daemon, journal, jobs):
    rank = "import ctypes, os; print(flush=True); exec(input())"
    launcher = jobs.start(bed.PYTHON, "-c", LAUNCHER, rank).ready()
    daemon.settle()
    launcher.proceed()

    killed = journal.wait_for("kill")
    first, aborted = journal.incidents("crash")
    assert [(alarm["MLMON_RANK"], alarm["MLMON_SIGNAL"]) for alarm in journal.alarms()] == [
        ("1", signal.SIGSEGV.name)]
    assert aborted["MLMON_FOLLOWS_ID"] == killed["MLMON_FOLLOWS_ID"] == first["MLMON_ID"]


@pytest.mark.guest
@pytest.mark.parametrize("path, fields", [
    ("slurmstepd.scope/job_77/step_3/user/task_0", {"JOB": "77", "STEP": "3"}),
    (f"machine.slice/libpod-{CONTAINER}.scope/container",
     {"CONTAINER": CONTAINER, "UNIT": f"libpod-{CONTAINER}.scope"}),
], ids=["slurm", "podman"])
def test_real_cgroups(path, fields, daemon, journal, jobs, programs):
    cgroup = Path("/sys/fs/cgroup/identity") / path
    cgroup.mkdir(parents=True)
    job = jobs.start("sh", "-c", f'echo $$ >{cgroup}/cgroup.procs && exec "$0"', programs("crash"),
                     env={"SLURM_JOB_ID": "1"})

    incident = journal.wait_for("crash", job.pid)
    assert {name: incident[f"MLMON_{name}"] for name in fields} == fields
