"""The daemon beside a journal that is absent, or away for a while."""
import contextlib
import signal
from pathlib import Path

from harness import bed

SOCKET = Path("/run/systemd/journal/socket")


@contextlib.contextmanager
def journal_away():
    hidden = SOCKET.rename(SOCKET.with_name("hidden"))
    try:
        yield
    finally:
        hidden.rename(SOCKET)


def crash(jobs, programs, name):
    job = jobs.start(programs("load", copy_as=name), "crash")
    assert job.wait() == -signal.SIGSEGV
    return job


def test_with_no_journal_incidents_go_to_stderr(start_daemon, jobs, programs):
    with journal_away():
        daemon = start_daemon()
        for name in ("first", "second"):
            job = crash(jobs, programs, name)
            daemon.job.wait_for_output(f"CRASH (SIGSEGV): {name} crash, pid {job.pid}")
    assert daemon.job.output.count("no journal") == 1
    assert "mlmon show" not in daemon.job.output


def test_an_incident_waits_for_a_journal_that_was_there(daemon, journal, jobs, programs):
    journal.wait_for("crash", crash(jobs, programs, "before").pid)
    with journal_away():
        job = crash(jobs, programs, "meanwhile")
        # A second watcher takes as long to report, and so gives the daemon time to try.
        jobs.start(bed.MLMON, "run", "--", programs("load"), "crash").wait_for_output("CRASH")
    journal.wait_for("crash", job.pid)
    assert "CRASH" not in daemon.job.output
