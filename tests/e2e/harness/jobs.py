"""The processes that a test starts."""
import contextlib
import ctypes
import os
import signal
import subprocess
import tempfile
from pathlib import Path

from harness.waiting import DEADLINE_S, wait_until

PR_SET_CHILD_SUBREAPER = 36


class Job:
    """A running process, with its stdout and stderr in one file and a pipe on its stdin."""

    def __init__(self, argv, log, **options):
        self.name = " ".join(map(str, argv))
        self._log = log
        with log.open("ab") as output:
            self.process = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=output,
                                            stderr=output, **options)
        self.pid = self.process.pid

    @property
    def output(self):
        return self._log.read_text(errors="replace")

    @property
    def is_running(self):
        return self.process.poll() is None

    def wait_for_output(self, text):
        wait_until(lambda: text in self.output or not self.is_running, f"{text} from {self.name}")
        assert text in self.output, f"{self.name} ended with {self.process.returncode}"
        return self

    def ready(self):
        """Waits until the program prints READY."""
        return self.wait_for_output("READY")

    def proceed(self):
        """Lets a program that waits for a line on stdin take its next step."""
        os.write(self.process.stdin.fileno(), b"\n")
        return self

    def signal(self, number):
        self.process.send_signal(number)

    def wait(self):
        """Returns the exit status, or minus the fatal signal."""
        return self.process.wait(DEADLINE_S)


class Jobs:
    """Starts processes in the test's folder. uid= runs one unprivileged, env= adds variables."""

    def __init__(self, workdir):
        self._workdir = workdir
        self._logs = Path(tempfile.mkdtemp(prefix="logs-", dir=workdir))
        self.started = []
        # Orphans then become our children, so end_all finds them however they detached.
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)

    def start(self, *argv, **options):
        log = self._logs / str(len(self.started))
        job = Job([str(word) for word in argv], log, **self._popen_options(**options))
        self.started.append(job)
        return job

    def run(self, *argv, input="", check=False, **options):
        """Runs a command to its end, and returns a subprocess.CompletedProcess with text."""
        result = subprocess.run([str(word) for word in argv], input=input, capture_output=True,
                                text=True, errors="replace", timeout=DEADLINE_S,
                                **self._popen_options(**options))
        assert not (check and result.returncode), f"{argv} failed:\n{result.stderr}"
        return result

    def end_all(self):
        for job in self.started:
            job.process.kill()
            job.process.stdin.close()
        while children := _children():
            for pid in children:
                os.kill(pid, signal.SIGKILL)
            wait_until(lambda: any([_reap(pid) for pid in children]), f"{children} to end")
        for job in self.started:
            job.process.poll()

    def _popen_options(self, uid=None, env=None, cwd=None):
        # The tests may run under sudo themselves, which `mlmon run` must not see.
        inherited = {name: value for name, value in os.environ.items()
                     if not name.startswith(("SUDO_", "DEBUGINFOD_"))}
        options = {"cwd": cwd or self._workdir, "start_new_session": True,
                   "env": {**inherited, "PYTHONUNBUFFERED": "1", **(env or {})}}
        if uid is not None:
            options.update(user=uid, group=uid, extra_groups=[])
        return options


def _children():
    children = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            if int(stat.read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                children.append(int(stat.parent.name))
    return children


def _reap(pid):
    return os.waitpid(pid, os.WNOHANG)[0] == pid
