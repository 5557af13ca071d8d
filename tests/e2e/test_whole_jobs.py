"""A job as one thing: in a dump, in top, in the GPU time that it loses, and when it is ended."""
import json
import os
import re
import signal
import stat

import pytest

from harness import bed
from harness.waiting import wait_until
from test_alerting import script, wait_for_line
from test_list_show import assert_refused

# Each rank opens a GPU. Rank 2 takes a lock twice, or with "idle" waits elsewhere for a line.
LAUNCHER = """
import os, signal, subprocess, sys, threading

def load_shard():
    lock = threading.Lock()
    lock.acquire()
    sys.stdin.readline() if "idle" in sys.argv else lock.acquire()

def wait_for_peers():
    sys.stdin.readline()

if "stubborn" in sys.argv:
    signal.signal(signal.SIGTERM, lambda *_: os.write(1, b"SIGTERM\\n"))
if "RANK" not in os.environ:
    for rank in [subprocess.Popen([sys.executable, *sys.argv],
                                  env={**os.environ, "RANK": str(rank), "WORLD_SIZE": "4"})
                 for rank in range(4)]:
        rank.wait()
else:
    os.open("nvidia" + os.environ["RANK"], os.O_PATH)
    import ctypes
    os.write(1, b"READY %d\\n" % os.getpid())
    load_shard() if os.environ["RANK"] == "2" else wait_for_peers()
"""


@pytest.fixture
def train(workdir):
    for minor in range(4):
        os.mknod(workdir / f"nvidia{minor}", stat.S_IFCHR | 0o666, os.makedev(195, minor))
    (workdir / "train.py").write_text(LAUNCHER)
    return [bed.PYTHON, "train.py"]


def rank_pids(job):
    wait_until(lambda: job.output.count("READY") == 4, "four ranks")
    return [int(pid) for pid in re.findall(r"READY (\d+)", job.output)]


def wait_for_ranks_in_top(mlmon):
    wait_until(lambda: " 0-3 " in mlmon("top").stdout, "the service to know the ranks")


@pytest.mark.parametrize("caller, has_service", [({}, True), ({}, False),
                                                 ({"uid": bed.NOBODY}, True)])
def test_dump_puts_equal_ranks_in_one_block(start_daemon, jobs, mlmon, train, caller, has_service):
    job = jobs.start(*train, "idle", uid=bed.NOBODY, env={"MLMON_JOB": "8841"})
    pids = rank_pids(job)
    if has_service:
        start_daemon()
        wait_for_ranks_in_top(mlmon)

    text = mlmon("dump", "--job", pids[0], check=True, **caller).stdout
    assert text.startswith("Job 8841: 5 processes on this node, in 3 blocks\n")
    odd, usual, launcher = text.split("\n=== ")[1:]
    assert odd.startswith("rank 2; pid ") and "load_shard" in odd and "_PyEval" not in odd
    assert usual.startswith("ranks 0-1, 3; pids ") and "wait_for_peers" in usual
    assert launcher.startswith(f"pid {job.pid}\n")
    dump = json.loads(mlmon("dump", "--job", "--python", "--json", job.pid, **caller).stdout)
    assert {process["pid"] for process in dump["processes"]} == {job.pid, *pids}


def test_dump_refuses_what_is_no_job_of_the_callers(daemon, jobs, mlmon, train):
    job, other = jobs.start(*train, "idle"), jobs.start("cat")
    rank_pids(job)

    assert_refused(mlmon("dump", "--job", job.pid, uid=bed.NOBODY), 1, "no live process of yours")
    assert_refused(mlmon("dump", "--job", other.pid), 1, "in no job")


@pytest.mark.parametrize("caller", [{}, {"uid": bed.NOBODY}])
def test_top_has_one_row_a_job_with_its_own_line(daemon, journal, jobs, mlmon, train, caller):
    jobs.start(*train, uid=bed.NOBODY, env={"MLMON_JOB": "8841"})
    alarm = journal.wait_for_alarm()

    text = mlmon("top", **caller).stdout
    [row] = [line for line in text.partition("\nTIME")[0].splitlines() if " 8841 " in line]
    assert re.match(rf" *{alarm.pid} nobody +(HUNG|DEADLOCK) +\d+s ago 8841 +0-3 0-3 +5 .*"
                    r" load_shard \(train.py:7\) in python3 train.py", row), row
    assert mlmon("top", "--processes", **caller).stdout.count(" 8841 ") == 5


def test_the_closing_entry_has_the_gpu_time(start_daemon, journal, jobs, train, workdir):
    metrics = workdir / "mlmon.prom"
    start_daemon("--metrics-file", metrics)
    job = jobs.start(*train, env={"SLURM_JOB_ID": "12", "SLURM_ARRAY_JOB_ID": "9",
                                  "SLURM_ARRAY_TASK_ID": "3"})
    alarm = journal.wait_for_alarm()
    labels = f'incident="{alarm["MLMON_ID"]}",cause="{alarm["MLMON_CAUSE"]}",job_id="9_3"'
    wait_until(lambda: "mlmon_open_hang_seconds{" + labels in metrics.read_text(), "its metric")
    os.killpg(job.pid, signal.SIGKILL)

    end = journal.wait_for("ended")
    assert (end["MLMON_JOB"], end["MLMON_ARRAY_TASK"], end.report["gpu_count"]) == ("12", "9_3", 4)
    assert abs(int(end["MLMON_GPU_SECONDS"]) - end.report["duration_ms"] * 4 / 1000) <= 0.5
    assert re.search(r"^Lost: +\w+ of GPU time, on 4 GPUs", end.message, re.M)
    wait_for_line(metrics, f"mlmon_lost_gpu_seconds_total {end['MLMON_GPU_SECONDS']}")


@pytest.mark.parametrize("mood", ["willing", "stubborn"])
@pytest.mark.parametrize("sudo", [{}, {"SUDO_UID": str(bed.NOBODY), "SUDO_GID": str(bed.NOBODY)}])
def test_run_ends_a_hung_job(jobs, train, mood, sudo):
    bystander = jobs.start("cat")
    job = jobs.start(bed.MLMON, "run", "--hang-after=2s", "--end-on-hang", "--kill-after=2",
                     "--", *train, mood, env=sudo)
    pids = rank_pids(job)

    assert job.wait() == 124
    assert re.search(r"^HANG .*load_shard.*ending the command.*^ENDED", job.output, re.M | re.S)
    assert job.output.splitlines().count("SIGTERM") == (5 if mood == "stubborn" else 0)
    assert "KILL (" not in job.output
    assert bystander.is_running and not any(os.path.exists(f"/proc/{pid}/fd/0") for pid in pids)


def test_a_signal_that_run_only_passes_on_is_still_noted(jobs, train):
    job = jobs.start(bed.MLMON, "run", "--end-on-hang", "--", *train, "idle")
    rank_pids(job)
    job.signal(signal.SIGTERM)

    assert job.wait() == 128 + signal.SIGTERM and "KILL (SIGTERM)" in job.output


def test_end_on_hang_leaves_a_healthy_command_its_status(mlmon):
    assert mlmon("run", "--end-on-hang", "--", "sh", "-c", "exit 7").returncode == 7
    assert_refused(mlmon("run", "--kill-after=1s", "--", "true"), 2, "needs --end-on-hang")
    assert_refused(mlmon("daemon", "--end-on-hang"), 2, "is for run")
    assert mlmon("run", "--end-on-hang", "--", "true", uid=bed.NOBODY).returncode == 1


@pytest.fixture
def lasting(workdir):
    """The daemon's flags, and the pids that its hook for lasting hangs has been run for."""
    hook = script(workdir, "cat >>lasting")
    (workdir / "lasting").touch()

    def pids():
        lines = (workdir / "lasting").read_text().splitlines(True)
        return [json.loads(line)["processes"][0]["pid"] for line in lines if line.endswith("\n")]

    return ["--on-lasting-hang", hook, "--lasting-hang-after"], pids


def test_a_lasting_hang_goes_to_its_hook_once(start_daemon, journal, jobs, programs, lasting):
    flags, pids = lasting
    daemon = start_daemon(*flags, "1s")
    first = jobs.start(programs("deadlock"), "mutex")
    wait_until(pids, "the hook")
    daemon.stop()
    start_daemon(*flags, "1s")
    second = jobs.start(programs("deadlock"), "mutex")
    wait_until(lambda: second.pid in pids(), "the hook")

    assert pids() == [first.pid, second.pid]


def test_no_action_on_what_has_recovered_or_is_attended(start_daemon, journal, jobs, programs,
                                                        lasting, workdir):
    flags, pids = lasting
    (workdir / "conf").write_text("lasting-hang-after = 1h")
    daemon = start_daemon("--config", "conf", *flags[:2])
    recovers, is_stopped, lasts = [jobs.start(programs("deadlock"), "mutex") for _ in range(3)]
    wait_until(lambda: len(journal.alarms()) == 3, "three alarms")
    is_stopped.signal(signal.SIGSTOP)
    recovers.proceed()
    journal.wait_for("recovered", recovers.pid)
    assert pids() == []

    (workdir / "conf").write_text("lasting-hang-after = 1s")
    daemon.reload()
    later = jobs.start(programs("deadlock"), "mutex")
    wait_until(lambda: later.pid in pids(), "the hook")
    assert pids() == [lasts.pid, later.pid]
