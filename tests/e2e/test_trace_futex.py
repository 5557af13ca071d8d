"""mlmon trace --futex. It slows the whole machine, so each test ends its trace at once."""
import ctypes
import json
import os
import re
import signal
import struct
from pathlib import Path

import pytest

from harness import bed
from harness.programs_in_kernel import descriptors
from harness.waiting import wait_until

pytestmark = pytest.mark.needs("futex-tracing")

SYS_FUTEX, SYS_BPF = (98, 280) if bed.IS_ARM64 else (202, 321)
BPF_LINK_GET_FD_BY_ID = 30
MAX_FUTEXES = 16384

PYTHON_JOB = """
import sys, threading
lock = threading.Lock()
lock.acquire()
def poll_queue():
    lock.acquire(timeout=0.01)
print("READY")
sys.stdin.readline()
poll_queue()
print("DONE")
sys.stdin.readline()
"""


def start_waiters(jobs, programs, *arguments):
    job = jobs.start(programs("futex_waits"), *arguments, uid=bed.NOBODY).ready()
    calls = list(Path(f"/proc/{job.pid}/task").glob("*/syscall"))
    wait_until(lambda: sum(call.read_text().startswith(f"{SYS_FUTEX} ") for call in calls) == 2,
               "both threads to wait")
    return job


def start_trace(jobs, job):
    trace = jobs.start(bed.MLMON, "trace", "--futex", "-p", job.pid, "--for", "1m", "--json",
                       env={"MLMON_DEBUG": "1"})
    return trace.wait_for_output("the trace has begun")


def report_of(trace):
    assert trace.wait() == 0
    return json.loads(trace.output.splitlines()[-1])


def trace_one_step(jobs, job):
    trace = start_trace(jobs, job)
    job.proceed().wait_for_output("DONE")
    trace.signal(signal.SIGINT)
    return report_of(trace)


def functions(futex):
    return [frame.get("function") for frame in futex.get("stack", {}).get("frames", [])]


def tracepoint_links(pid):
    """The ids of a process's BPF links, by tracepoint."""
    return {each["tp_name"]: int(each["link_id"]) for each in descriptors(pid) if "tp_name" in each}


def link_exists(link_id):
    request = struct.pack("III", link_id, 0, 0)
    fd = ctypes.CDLL(None).syscall(SYS_BPF, BPF_LINK_GET_FD_BY_ID, request, len(request))
    if fd >= 0:
        os.close(fd)
    return fd >= 0


@pytest.mark.core
@pytest.mark.brief
def test_futexes_have_their_waits_wakers_and_stacks(jobs, programs):
    job = start_waiters(jobs, programs)

    report = trace_one_step(jobs, job)

    named = {futex.get("symbol"): futex for futex in report["futexes"]}
    idle, woken, brief = named["never_posted"], named["batch_ready"], named["brief_pause"]
    counts = ("waits", "timeouts", "waiting_at_start", "waiting_at_end", "wakes")
    assert [idle[key] for key in counts] == [1, 0, 1, 1, 0]
    assert [woken[key] for key in counts] == [1, 0, 1, 0, 1]
    assert [brief[key] for key in counts] == [3, 3, 0, 0, 0]
    assert idle["total_ns"] == idle["longest_ns"] == report["duration_ns"]
    assert report["futexes"][0] == idle
    assert woken["last_waker_tid"] == job.pid
    assert "wait_for_good" in functions(idle)
    assert "wait_for_batch" in functions(woken)
    assert {"pause_briefly", "main"} <= set(functions(brief))
    assert report["lost_calls"] == report["missing_stacks"] == 0


def test_a_wait_that_is_over_has_the_python_frames_that_it_had(jobs):
    job = jobs.start(bed.PYTHON, "-c", PYTHON_JOB, uid=bed.NOBODY).ready()

    [futex] = trace_one_step(jobs, job)["futexes"]

    assert [(frame["function"], frame["line"]) for frame in futex["stack"]["frames"]
            if frame["language"] == "python"] == [("poll_queue", 6), ("<module>", 9)]


def test_losses_are_counted(jobs, programs):
    report = trace_one_step(jobs, start_waiters(jobs, programs, MAX_FUTEXES + 100))

    assert len(report["futexes"]) == MAX_FUTEXES
    assert report["lost_calls"] > 100
    assert report["missing_stacks"] == sum(not functions(futex) for futex in report["futexes"]) > 0
    assert any("were not counted" in remark for remark in report["remarks"])


def test_the_trace_ends_with_the_process(jobs, programs):
    job = start_waiters(jobs, programs)
    trace = start_trace(jobs, job)

    job.proceed().proceed()

    report = report_of(trace)
    assert 3 in [futex["timeouts"] for futex in report["futexes"]]
    assert any("the process ended" in remark for remark in report["remarks"])


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTSTP, signal.SIGKILL])
def test_the_probes_of_a_trace_go_with_it(daemon, jobs, programs, ending):
    trace = start_trace(jobs, start_waiters(jobs, programs))
    links = tracepoint_links(trace.pid)
    assert set(links) == {"sys_enter", "sys_exit"}
    assert all(map(link_exists, links.values()))

    trace.signal(ending)
    trace.wait()

    wait_until(lambda: not any(map(link_exists, links.values())), "the links to go")
    daemon_links = tracepoint_links(daemon.job.pid)
    # Where fentry is refused, the daemon has its own program on sys_enter.
    assert daemon_links and "sys_exit" not in daemon_links


def test_text_marks_waits_that_outlast_the_trace(jobs, programs, mlmon):
    job = start_waiters(jobs, programs)

    text = mlmon("trace", "--futex", "-p", job.pid, "--for", "0.1s", check=True).stdout

    assert re.search(r"never_posted .*: 1 wait, .* 1 began before the trace, 1 still waiting", text)
    assert "wait_for_good" in text


@pytest.mark.parametrize("arguments, status, words", [
    ([], 2, "takes -p PID"),
    (["-p", "1", "--for", "2m"], 2, "at most 1m"),
    (["-p", "1", "--for", "soon"], 2, "not a duration"),
    (["-p", "4000000"], 1, "no live user process"),
])
def test_a_bad_request_gets_one_line(mlmon, arguments, status, words):
    result = mlmon("trace", "--futex", *arguments)

    [line] = result.stderr.splitlines()
    assert result.returncode == status and words in line
