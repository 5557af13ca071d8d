"""The daemon under test."""
import signal
import socket
import tempfile
from pathlib import Path

from harness import bed
from harness.waiting import wait_until

HANG_AFTER = "2s"


class Daemon:
    """A daemon that has said READY=1. wrapper is a command that execs it."""

    def __init__(self, jobs, programs, journal, arguments=(), wrapper=(), env=None):
        self._jobs, self._programs, self._journal = jobs, programs, journal
        with tempfile.TemporaryDirectory() as folder, \
                socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notifications:
            address = str(Path(folder) / "notify")
            notifications.bind(address)
            notifications.setblocking(False)
            self.job = jobs.start(*wrapper, bed.MLMON, "daemon", "--hang-after", HANG_AFTER,
                                  *arguments, env={"NOTIFY_SOCKET": address, **(env or {})})
            wait_until(lambda: self._is_ready(notifications), "READY=1 from the daemon")

    def settle(self, rounds=1):
        """Returns once the daemon has had its chance to report all that happened so far.

        A test of silence needs that, and no sleep is long enough on every machine. So each round
        starts a deadlock, younger than anything the test did, and waits for its report.
        """
        for _ in range(rounds):
            canary = self._jobs.start(self._programs("deadlock", copy_as="canary"), "mutex")
            self._journal.wait_for("hang", canary.pid)
            self._journal.ignored_pids.add(canary.pid)
            canary.signal(signal.SIGKILL)

    def stop(self):
        """Stops the daemon as systemd does, and checks that it lived until then."""
        self.job.signal(signal.SIGTERM)
        assert self.job.wait() == 0, f"the daemon failed:\n{self.job.output}"

    def _is_ready(self, notifications):
        assert self.job.is_running, f"the daemon did not start:\n{self.job.output}"
        try:
            return b"READY=1" in notifications.recv(4096)
        except BlockingIOError:
            return False
