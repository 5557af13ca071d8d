"""The daemon under test."""
import signal
import socket
import tempfile
import threading
import time
from pathlib import Path

from harness import bed
from harness.waiting import wait_until

HANG_AFTER = "2s"
OPEN_HANGS = Path("/run/mlmon/control.hangs")
RECENT_CRASHES = Path("/run/mlmon/control.crashes")
KERNEL_LOG_POSITION = Path("/run/mlmon/control.kernel-log")
UNWRITTEN = Path("/run/mlmon/control.unwritten")
UNANSWERED_REQUEST = """
import socket
server = socket.create_server(("127.0.0.1", 0))
client = socket.create_connection(server.getsockname())
client.send(b"?")
client.recv(1)
"""


class Daemon:
    """A daemon that has said READY=1. wrapper is a command that execs it."""

    def __init__(self, jobs, programs, journal, arguments=(), wrapper=(), env=None,
                 settings=("--hang-after", HANG_AFTER)):
        self._jobs, self._programs, self._journal = jobs, programs, journal
        self._folder = tempfile.TemporaryDirectory()
        address = str(Path(self._folder.name) / "notify")
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.bind(address)
        self._notices = []
        # A full socket would hold the daemon up, so read it all the time, as systemd does.
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()
        self.job = jobs.start(*wrapper, bed.MLMON, "daemon", *settings,
                              *arguments, env={"NOTIFY_SOCKET": address, **(env or {})})
        self.wait_for_notice("READY=1")

    def wait_for_notice(self, line):
        """Returns the first message to the service manager that has this line."""
        def find():
            assert self.job.is_running, f"the daemon has ended:\n{self.job.output}"
            return [notice for notice in self._notices if line in notice.splitlines()]

        return wait_until(find, f"{line} from the daemon")[0]

    def forget_notices(self):
        self._notices.clear()

    def reload(self):
        """Returns what the daemon told the service manager at the end."""
        self.forget_notices()
        self.job.signal(signal.SIGHUP)
        return self.wait_for_notice("READY=1")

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

    def settle_past_stall_after(self):
        """The same with a stall, whose report takes as long as any can."""
        canary = self._jobs.start(bed.PYTHON, "-c", UNANSWERED_REQUEST,
                                  env={"MLMON_JOB": "canary"})
        self._journal.ignored_pids.add(canary.pid)
        wait_until(lambda: self._journal.has_alarm_for(canary.pid), "the canary's alarm")
        canary.signal(signal.SIGKILL)

    def wait_for_samplers(self, count):
        """Until so many have run for long enough to know their job's pace."""
        def age_of(child):
            try:
                fields = Path(f"/proc/{child}/stat").read_text().rpartition(")")[2].split()
            except OSError:
                return 0
            return time.clock_gettime(time.CLOCK_BOOTTIME) - int(fields[19]) / 100

        children = Path(f"/proc/{self.job.pid}/task/{self.job.pid}/children")
        wait_until(lambda: sum(age_of(child) > 5 for child in children.read_text().split())
                   >= count, "the samplers to learn the jobs' pace")

    def stop(self):
        """Stops the daemon as systemd does, and checks that it lived until then."""
        self.job.signal(signal.SIGTERM)
        status = self.job.wait()
        self._socket.shutdown(socket.SHUT_RD)
        self._listener.join()
        self._folder.cleanup()
        assert status == 0, f"the daemon failed:\n{self.job.output}"

    def _listen(self):
        while notice := self._socket.recv(4096):
            self._notices.append(notice.decode())
