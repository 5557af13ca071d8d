"""Ways to hold up the daemon or its workers from outside."""
import contextlib
import ctypes
import os
import signal
import struct
from pathlib import Path

import pytest

from harness.waiting import wait_until

FAN_CLOEXEC, FAN_NONBLOCK, FAN_CLASS_CONTENT = 1, 2, 4
FAN_MARK_ADD, FAN_OPEN_PERM, FAN_ALLOW = 1, 0x10000, 1
AT_FDCWD = -100
STACK_TASKS = {"0", "1", "3", "12"}  # the dumps, TASK_EXAMINE and TASK_DEATH of worker_protocol.h
EVENT = struct.Struct("IBBHQii")


@contextlib.contextmanager
def stopped(job):
    job.signal(signal.SIGSTOP)
    os.waitid(os.P_PID, job.pid, os.WSTOPPED)
    try:
        yield
    finally:
        job.signal(signal.SIGCONT)


class WorkerTrap:
    """Holds each worker that opens one file, until it is released or the trap is closed."""

    def __init__(self, path):
        self._held = []
        libc = ctypes.CDLL(None, use_errno=True)
        self._fd = libc.fanotify_init(FAN_CLOEXEC | FAN_NONBLOCK | FAN_CLASS_CONTENT, os.O_RDONLY)
        if self._fd < 0 or libc.fanotify_mark(self._fd, FAN_MARK_ADD,
                                              ctypes.c_uint64(FAN_OPEN_PERM), AT_FDCWD,
                                              bytes(path)) < 0:
            pytest.skip(f"fanotify cannot hold an open: {os.strerror(ctypes.get_errno())}")

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.release()
        os.close(self._fd)

    def release(self):
        """Only SIGKILL reaches a worker while it is held."""
        while self._held:
            self._allow(self._held.pop())

    def catch(self, subject):
        return wait_until(lambda: self.poll(subject), f"the worker for pid {subject}")

    def poll(self, subject):
        """The pid of a new worker that reads the process `subject`, or None. Lets others by."""
        with contextlib.suppress(BlockingIOError):
            while True:
                *_, file, pid = EVENT.unpack(os.read(self._fd, EVENT.size))
                _, task, pid_to_read, *_ = Path(f"/proc/{pid}/cmdline").read_text().split("\0")
                if task in STACK_TASKS and pid_to_read == str(subject):
                    self._held.append(file)
                    return pid
                self._allow(file)
        return None

    def _allow(self, file):
        # The worker may be dead by now.
        with contextlib.suppress(FileNotFoundError):
            os.write(self._fd, struct.pack("iI", file, FAN_ALLOW))
        os.close(file)
