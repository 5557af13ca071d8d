"""Exit code -9 gets an answer, and ordinary endings get none."""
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
    endings = [signal.SIGINT, signal.SIGTERM, signal.SIGPIPE, None]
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
def test_oom_kill_on_the_node(daemon, journal, jobs, programs):
    script = 'echo 1000 >/proc/self/oom_score_adj && exec "$0" hoard-memory'
    job = jobs.start("sh", "-c", script, programs("ways_to_die"))

    incident = journal.wait_for("kill", job.pid)
    assert (incident["MLMON_CAUSE"], incident["PRIORITY"]) == ("oom-node", "3")
    assert incident.process["oom"]["anonymous_bytes"] > 1 << 30
    assert "hoard_memory" in report.functions(incident.crashed_stack)
