"""A job that is ended from outside gets an answer, and ordinary endings get none."""
import os
import signal
from pathlib import Path

import pytest

from harness import bed, report
from harness.waiting import wait_until

WORKING_JOB = """
import os, threading
def load_batches(): os.read(0, 1)
def train():
    for _ in range(4): threading.Thread(target=load_batches).start()
    print("READY"); os.read(0, 1)
train()
"""

# It passes a SIGTERM on to its ranks, as torchrun does.
LAUNCHER = """
import os, signal, subprocess, sys
ranks = [subprocess.Popen([sys.executable, "-c", sys.argv[1]], env={**os.environ, "RANK": rank})
         for rank in "012"]
signal.signal(signal.SIGTERM, lambda *_: [rank.terminate() for rank in ranks])
signal.signal(signal.SIGUSR1, signal.getsignal(signal.SIGTERM))
for rank in ranks:
    rank.wait()
"""


@pytest.fixture
def cgroup():
    """A cgroup with 48 MiB for itself and its child, "step"."""
    path = Path("/sys/fs/cgroup/job_7")
    (path.parent / "cgroup.subtree_control").write_text("+memory")
    (path / "step").mkdir(parents=True)
    (path / "cgroup.subtree_control").write_text("+memory")
    (path / "memory.max").write_text("48M")
    yield path
    wait_until(lambda: "populated 0" in (path / "cgroup.events").read_text(), "an empty cgroup")
    (path / "step").rmdir()
    path.rmdir()


@pytest.mark.core
def test_sigkill_is_a_note_that_names_the_sender(daemon, journal, jobs):
    job = jobs.start(bed.PYTHON, "-c", WORKING_JOB).ready()
    daemon.settle()
    sender = jobs.start("bash", "-c", f"kill -KILL {job.pid}")

    incident = journal.wait_for("kill", job.pid)
    assert (incident["MLMON_CAUSE"], incident.is_alarm) == ("killed", False)
    assert incident.report["why"] == f"SIGKILL was sent by bash (pid {sender.pid}, uid 0)"
    innermost = [report.functions(report.stack_of(incident.process, thread["tid"]), "python")[0]
                 for thread in incident.process["threads"]]
    assert innermost[0] == "train" and len(innermost) == 5


def start_launcher(daemon, jobs):
    job = jobs.start(bed.PYTHON, "-c", LAUNCHER, WORKING_JOB)
    wait_until(lambda: job.output.count("READY") == 3, "the ranks")
    daemon.settle()
    return job


def test_sigterm_is_one_note_a_job_with_the_first_sender(daemon, journal, jobs):
    job = start_launcher(daemon, jobs)
    sender = jobs.start("bash", "-c", f"kill -TERM {job.pid}")
    job.wait()

    daemon.settle()
    note, = journal.incidents()
    assert (note["MLMON_CAUSE"], note.is_alarm) == ("terminated", False)
    assert note.report["why"] == f"the job was ended with SIGTERM by bash (pid {sender.pid}, uid 0)"
    assert note.report["look"].startswith("train ")


def test_a_launcher_that_ends_its_own_ranks_leaves_nothing(daemon, journal, jobs):
    job = start_launcher(daemon, jobs)
    job.signal(signal.SIGUSR1)
    job.wait()

    daemon.settle()
    assert journal.incidents() == []


def test_sigterm_that_a_handler_takes(daemon, journal, jobs):
    job = jobs.start(bed.PYTHON, "-c", "import signal, sys\n"
                     "signal.signal(signal.SIGTERM, lambda *_: sys.exit(3)); input('READY')")
    job.ready()
    daemon.settle()
    job.signal(signal.SIGTERM)

    assert journal.wait_for("kill", job.pid).report["why"].endswith(
        "it handled that, and exited with status 3")


def test_native_job_killed_by_its_parent(daemon, journal, jobs, programs):
    job = jobs.start(programs("idle_pools")).ready()
    daemon.settle()
    job.signal(signal.SIGKILL)

    why = journal.wait_for("kill", job.pid).report["why"]
    assert "its parent" in why and f"pid {os.getpid()}," in why


def test_hard_cpu_limit_is_not_taken_for_memory(daemon, journal, jobs):
    job = jobs.start("prlimit", "--cpu=1", bed.PYTHON, "-c", "input('READY')\nwhile True: pass")
    job.ready()
    daemon.settle()
    job.proceed()

    incident = journal.wait_for("kill", job.pid)
    assert (incident["MLMON_CAUSE"], incident.is_alarm) == ("killed-by-kernel", False)


def test_ordinary_endings_are_no_incident(daemon, journal, jobs, programs):
    script = ("import signal; signal.signal(signal.SIGPIPE, signal.SIG_DFL); input('READY')")
    endings = [signal.SIGINT, signal.SIGPIPE, None]
    started = [jobs.start(bed.PYTHON, "-c", script).ready() for _ in endings]
    no_job = jobs.start(programs("crash"), "wait").ready()
    daemon.settle()
    no_job.signal(signal.SIGKILL)
    for job, ending in zip(started, endings):
        job.signal(ending) if ending else job.proceed()
        assert job.wait() == -(ending or 0)

    daemon.settle()
    assert journal.incidents() == []


@pytest.mark.guest
@pytest.mark.brief
def test_oom_kill_in_a_cgroup(daemon, journal, jobs, programs, cgroup):
    script = f'echo $$ >{cgroup}/step/cgroup.procs && exec "$0" hoard-memory'
    job = jobs.start("sh", "-c", script, programs("ways_to_die"))

    incident = journal.wait_for("kill", job.pid)
    assert (incident["MLMON_CAUSE"], incident["PRIORITY"]) == ("oom-cgroup", "3")
    assert "cgroup job_7 reached its limit of 48 MiB" in incident.report["why"]
    assert 40 << 20 < incident.process["oom"]["anonymous_bytes"] <= 48 << 20
    assert "hoard_memory" in report.functions(incident.crashed_stack)


@pytest.mark.guest
def test_oom_kill_names_the_line_at_which_memory_grew(
        start_daemon, start_steps, journal, cgroup, workdir):
    daemon = start_daemon("--stall-after", "10s")
    (cgroup / "memory.max").write_text("200M")
    job = start_steps("leak")
    (cgroup / "step/cgroup.procs").write_text(str(job.pid))
    daemon.wait_for_samplers(1)
    (workdir / "slow").touch()

    assert "it grew most in hoard (steps.py:" in journal.wait_for("kill", job.pid).report["why"]


@pytest.mark.guest
def test_oom_kill_on_the_node(daemon, journal, jobs, programs):
    script = 'echo 1000 >/proc/self/oom_score_adj && exec "$0" hoard-memory'
    job = jobs.start("sh", "-c", script, programs("ways_to_die"))

    incident = journal.wait_for("kill", job.pid)
    assert (incident["MLMON_CAUSE"], incident["PRIORITY"]) == ("oom-node", "3")
    assert incident.process["oom"]["anonymous_bytes"] > 1 << 30
    assert "hoard_memory" in report.functions(incident.crashed_stack)
