"""`mlmon run` watches one command and otherwise stays out of its way."""
import json
import os
import signal

import pytest

from harness import bed


@pytest.mark.parametrize("status", [0, 7])
def test_exit_status_and_streams_are_the_commands(status, mlmon):
    result = mlmon("run", "--", "sh", "-c", f"cat; echo warning >&2; exit {status}", input="data")

    assert (result.returncode, result.stdout, result.stderr) == (status, "data", "warning\n")


@pytest.mark.core
def test_crash_is_reported_on_stderr(mlmon, programs):
    result = mlmon("run", "--", programs("crash"))

    assert result.returncode == 128 + signal.SIGSEGV
    assert result.stdout == ""
    assert "CRASH" in result.stderr and "store_result" in result.stderr
    assert "\x1b" not in result.stderr, "colour is for terminals"


def test_json_report(mlmon, programs):
    result = mlmon("run", "--json", "--", programs("crash"))

    assert [json.loads(line)["kind"] for line in result.stderr.splitlines()] == ["crash"]


def test_hang_is_reported_while_the_command_runs(jobs, programs):
    job = jobs.start(bed.MLMON, "run", "--hang-after", "1s", "--", programs("deadlock"), "mutex")

    job.wait_for_output("HANG (certain)").wait_for_output("drain_queue")
    assert job.proceed().proceed().wait() == 0


def test_only_descendants_are_watched(jobs, programs):
    script = f"echo READY; read line; ({programs('crash')}; true); true"
    job = jobs.start(bed.MLMON, "run", "--", "sh", "-c", script).ready()
    assert jobs.start(programs("deep_crash")).wait() == -signal.SIGSEGV

    assert job.proceed().wait() == 0
    assert "store_result" in job.output
    assert "deep_crash" not in job.output


def test_under_sudo_the_command_runs_as_the_caller(mlmon):
    nobody = str(bed.NOBODY)
    result = mlmon("run", "--", "sh", "-c", "id -ru; id -u; id -G",
                   env={"SUDO_UID": nobody, "SUDO_GID": nobody, "SUDO_USER": "nobody"})

    assert result.stdout.split() == [nobody] * 3


# Prints the signals that came before a SIGUSR2, which is forwarded after any earlier one.
COUNTS_SIGNALS = """
import os, signal, sys
reader, writer = os.pipe()
os.set_blocking(writer, False)
signal.set_wakeup_fd(writer)
for number in signal.SIGTERM, signal.SIGUSR2:
    signal.signal(number, lambda *_: None)
if sys.argv[1:]:
    os.setsid()
print("READY", os.getpid())
while (number := os.read(reader, 1)[0]) != signal.SIGUSR2:
    print(signal.Signals(number).name)
"""


@pytest.mark.parametrize("sent_to", ["mlmon", "group", "each", "group that it has left"])
def test_one_signal_reaches_the_command_once(sent_to, jobs):
    job = jobs.start(bed.MLMON, "run", "--", bed.PYTHON, "-c", COUNTS_SIGNALS,
                     *sent_to.split()[1:]).ready()
    targets = {"mlmon": [job.pid], "each": [job.pid, int(job.output.split()[1])]}
    for pid in targets.get(sent_to, [-job.pid]):
        os.kill(pid, signal.SIGTERM)
    job.wait_for_output("SIGTERM").signal(signal.SIGUSR2)

    assert job.wait() == 0
    assert job.output.splitlines().count("SIGTERM") == 1
