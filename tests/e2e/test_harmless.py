"""Only jobs get probes, and the tools that people run on a job work as they do without mlmon."""
import re
import signal

import pytest

from harness import bed
from harness.probes import probed_files
from harness.waiting import wait_until

MISSING = "libmissing.so.3"
LOADS = ["open", "libm.so.6", "open", MISSING]
GDB = ["gdb", "-q", "-nx", "-batch"]

FORKS = f"""
import ctypes, os, sys
if not os.fork():
    print("READY", os.getpid())
    input()
    try:
        ctypes.CDLL("{MISSING}")
    except OSError:
        ctypes.string_at(0)
os.wait()
"""


def wait_for_probes(pid, *names):
    wait_until(lambda: {"libc.so.6", *names} <= probed_files(pid) and len(probed_files(pid)) > 1,
               "its probes")


@pytest.mark.core
def test_only_a_job_gets_probes(daemon, journal, jobs, programs):
    other = jobs.start(programs("load"), "wait", "open", MISSING, "crash").ready()
    job = jobs.start(programs("job_load"), "probed", "wait", "crash").ready()
    daemon.settle()
    assert probed_files(other.pid) == set()

    unseen = [journal.wait_for("crash", each.proceed().pid).process["unseen_loads"]
              for each in (other, job)]
    assert unseen[0] == "all, since it is not a job"
    assert unseen[1].startswith("those of its first ")


@pytest.mark.core
def test_a_forked_child_gets_its_own(daemon, journal, jobs):
    parent = jobs.start(bed.PYTHON, "-c", FORKS).ready()
    daemon.settle()
    parent.proceed()

    crash = journal.wait_for("crash", int(parent.output.split()[1]))
    assert [load["library"] for load in crash.process["failed_loads"]] == [MISSING]


def test_probes_do_not_follow_an_exec(daemon, jobs, programs):
    job = jobs.start(bed.PYTHON, "-c",
                     "import os, sys; input(); os.execv(sys.argv[1], sys.argv[1:])",
                     programs("load"), "wait")
    wait_for_probes(job.pid)
    job.proceed().ready()

    wait_until(lambda: not probed_files(job.pid), "the probes to go")


@pytest.mark.parametrize("tool", [
    pytest.param(["valgrind", "-q"], marks=pytest.mark.needs("valgrind"), id="valgrind"),
    pytest.param(["strace", "-fo", "/dev/null"], marks=pytest.mark.needs("strace"), id="strace"),
    pytest.param(["perf", "record", "-q", "-e", "cpu-clock", "-o", "trace"],
                 marks=pytest.mark.needs("perf"),
                 id="perf"),
    pytest.param(["rr", "record", "-o", "trace"], marks=pytest.mark.needs("rr"), id="rr"),
])
def test_a_job_under_a_tool(tool, start_daemon, journal, jobs, programs, workdir):
    command = [*tool, programs("job_load"), "wait", *LOADS]
    alone = jobs.run(*command, input="\n")
    if alone.returncode:
        pytest.skip(f"{tool[0]} does not work here: {alone.stderr.strip()[:200]}")
    jobs.run("rm", "-rf", "trace")
    daemon = start_daemon()
    job = jobs.start(*command).ready()
    daemon.settle()

    assert (job.proceed().wait(), job.output) == (0, alone.stdout + alone.stderr)
    daemon.settle()
    assert journal.incidents() == []


@pytest.mark.needs("valgrind")
def test_valgrind_in_place_of_a_probed_job(daemon, jobs, programs):
    job = jobs.start(bed.PYTHON, "-c",
                     "import os, sys; input(); os.execvp(sys.argv[1], sys.argv[1:])",
                     "valgrind", "-q", "--tool=none", programs("job_load"), *LOADS)
    wait_for_probes(job.pid)

    assert job.proceed().wait() == 0


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_a_job_with_a_sanitizer(sanitizer, daemon, journal, jobs, workdir):
    jobs.run("gcc", f"-fsanitize={sanitizer}", "-D_GNU_SOURCE", "-o", "job",
             bed.TESTS / "programs/load.c", "-Wl,--no-as-needed", "-lgomp", check=True)
    # TSan cannot cope with every layout that a kernel may choose.
    job = jobs.start("setarch", "-R", workdir / "job", "probed", *LOADS, "fail")

    assert job.wait() == 1 and "Sanitizer" not in job.output
    assert MISSING in journal.wait_for("load-failure", job.pid).message


def test_gdb_stops_at_dlopen_in_a_job_that_it_starts(daemon, journal, jobs, programs):
    gdb = jobs.start(*GDB, "-ex", "break main", "-ex", "run", "-ex", "break dlopen", "-ex",
                     "continue", "--args", programs("job_load"), "wait", *LOADS).ready()
    daemon.settle()

    assert gdb.proceed().wait() == 0
    assert re.search(r"^Breakpoint 2[.\d]*, .*dlopen", gdb.output, re.MULTILINE)
    daemon.settle()
    assert journal.incidents() == []


def test_probes_make_way_for_gdb_and_come_back(daemon, jobs, programs):
    job, other = (jobs.start(programs("job_load"), "probed", "wait", *LOADS, "wait").ready()
                  for _ in range(2))
    gdb = jobs.start(*GDB, "-p", job.pid, "-ex", "shell echo READY; read line", "-ex",
                     "break dlopen", "-ex", "continue").ready()
    wait_until(lambda: "libc.so.6" not in probed_files(job.pid) | probed_files(other.pid),
               "the probes to go")
    daemon.settle()
    job.proceed()

    assert gdb.proceed().wait() == 0
    assert re.search(r"^Breakpoint 1[.\d]*, .*dlopen", gdb.output, re.MULTILINE)
    wait_for_probes(other.pid)


@pytest.mark.needs("py-spy")
def test_py_spy(daemon, jobs):
    job = jobs.start(bed.PYTHON, "-c", "def train(): input('READY')\ntrain(); import ssl").ready()
    wait_for_probes(job.pid)

    assert "train" in jobs.run("py-spy", "dump", "--native", "--pid", job.pid, check=True).stdout
    assert job.proceed().wait() == 0


def test_no_trap_is_left_when_the_daemon_is_killed(jobs, programs):
    daemon = jobs.start(bed.MLMON, "daemon")
    job = jobs.start(programs("job_load"), "probed", "wait", *LOADS).ready()
    daemon.signal(signal.SIGKILL)

    wait_until(lambda: not probed_files(job.pid), "the probes to go")
    assert job.proceed().wait() == 0
