"""The daemon beside a journal that is absent, stopped or restarted."""
import contextlib
import json
import re
import signal
from pathlib import Path

import pytest

from harness.interference import stopped
from harness.journal import Incident
from harness.waiting import wait_until

QUEUE_LIMIT = 1024
SOCKET = Path("/run/systemd/journal/socket")


@contextlib.contextmanager
def journal_away():
    hidden = SOCKET.rename(SOCKET.with_name("hidden"))
    try:
        yield
    finally:
        hidden.rename(SOCKET)


class OwnJournald:
    """One that a test may stop and end. `wrapper` shows it to a command in place of the usual."""

    def __init__(self, jobs, workdir):
        self._jobs, self._logs = jobs, workdir / "journal"
        sockets = workdir / "sockets"
        for folder in (self._logs, sockets):
            folder.mkdir()
        (sockets / "flushed").touch()
        self.wrapper = ["unshare", "--mount", "sh", "-c",
                        f"mount --bind {sockets} {SOCKET.parent} && "
                        f'mount --bind {self._logs} /var/log/journal && exec "$@"', "sh"]
        self.job = None

    def start(self):
        self.job = self._jobs.start(*self.wrapper, "/lib/systemd/systemd-journald",
                                    env={"SYSTEMD_LOG_TARGET": "null"})
        wait_until(lambda: self._jobs.run(*self.wrapper, "journalctl", "--sync").returncode == 0,
                   "journald to start")

    def end(self):
        self.job.signal(signal.SIGTERM)
        self.job.wait()

    def read(self, *arguments):
        return self._jobs.run("journalctl", "--quiet", "--all", "--directory", self._logs,
                              "SYSLOG_IDENTIFIER=mlmon", *arguments).stdout

    def incidents(self):
        entries = map(json.loads, self.read("--output=json").splitlines())
        return [Incident(entry) for entry in entries if "MLMON_KIND" in entry]

    def wait_for_pids(self, pids):
        wait_until(lambda: len(self.incidents()) >= len(pids), f"{len(pids)} incidents")
        assert [incident.pid for incident in self.incidents()] == pids


@pytest.fixture
def journald(jobs, workdir):
    return OwnJournald(jobs, workdir)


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


def test_incidents_wait_for_a_journal_that_restarts(journald, start_daemon, jobs, programs):
    journald.start()
    daemon = start_daemon(wrapper=journald.wrapper)
    pids = [crash(jobs, programs, "before").pid]
    journald.wait_for_pids(pids)

    journald.end()
    pids.append(crash(jobs, programs, "meanwhile").pid)
    pids.append(jobs.start(programs("deadlock"), "mutex").pid)
    daemon.job.wait_for_output("HANG")
    journald.start()
    journald.wait_for_pids(pids)
    journald.wait_for_pids([*pids, crash(jobs, programs, "after").pid])


def flood(daemon, jobs, programs, uid):
    """Some 220 entries: crashes that pile up are logged unread, and each has its own name."""
    with stopped(daemon.job):
        jobs.run(programs("storm"), 250, f"u{uid}-", uid=uid, check=True)


def metric(path, name):
    text = path.read_text() if path.exists() else ""
    return sum(map(int, re.findall(rf"^mlmon_{name}\S* (\d+)$", text, re.M)))


@pytest.mark.usefixtures("no_debug_files")
@pytest.mark.parametrize("trouble", ["absent", "stopped"])
def test_loss_past_the_queues_limit_is_counted(journald, start_daemon, jobs, programs, workdir,
                                               trouble):
    metrics = workdir / "mlmon.prom"
    with contextlib.ExitStack() as stack:
        if trouble == "stopped":
            journald.start()
            stack.enter_context(stopped(journald.job))
        daemon = start_daemon("--metrics-file", metrics, wrapper=journald.wrapper)
        for user in range(1, 7):
            flood(daemon, jobs, programs, 1000 + user)
            wait_until(lambda: metric(metrics, "incidents_total") == 250 * user, "the crashes")
        latecomer = crash(jobs, programs, "latecomer")
        wait_until(lambda: metric(metrics, "incidents_total") == 1501, "the last crash")
    if trouble == "absent":
        journald.start()

    def count_of_losses():
        said = daemon.job.output + journald.read("--output=cat", "PRIORITY=4")
        return sum(map(int, re.findall(r"lost (\d+) incident", said)))

    wait_until(lambda: 0 < count_of_losses() == metric(metrics, "lost_incidents_total"),
               "the count of losses")
    wait_until(lambda: journald.read(f"MLMON_PID={latecomer.pid}"), "the last crash")
    daemon.stop()
    journald.end()
    ids = [incident["MLMON_ID"] for incident in journald.incidents()]
    assert len(set(ids)) == len(ids) >= QUEUE_LIMIT
    if trouble == "absent":
        written = daemon.job.output.count("CRASH (SIGSEGV)")
        assert QUEUE_LIMIT + count_of_losses() == written
