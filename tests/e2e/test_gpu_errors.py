"""Faults in the kernel log are incidents, joined to what hangs or crashes on that GPU."""
import ctypes
import os
import select
import signal
import stat
from pathlib import Path

import pytest

from harness import bed
from harness.daemon import Daemon
from harness.waiting import wait_until

UUID = "GPU-b850f46d-0000-1111-2222-c4453e44d3f7"
INFORMATION = f"GPU UUID: \t {UUID}\nBus Location: \t 0000:3b:00.0\nDevice Minor: \t 5\n"
MOUNT_DRIVER = ("unshare", "--mount", "sh", "-c", 'mount --bind driver /proc/driver && exec "$@"',
                "sh")
SYS_PIDFD_GETFD = 438
FLOOD, BATCH = 11000, 500

# Nothing is behind the device, so only an O_PATH descriptor can be had of it.
OPEN_GPU = """
import os, sys
os.set_inheritable(os.open("nvidia5", os.O_PATH), True)
os.execv(sys.argv[1], sys.argv[1:])
"""

FORMS = {
    "NVRM: Xid (PCI:0000:01:00 GPU-I:05): 94, pid=7062, name=python, Contained":
        "gpu-memory-contained",
    "NVRM: Xid (0000:02:00): 31, Ch 00000010": "gpu-bad-address",
    "NVRM: Xid (PCI:0000:03:00): 119, pid='<unknown>', name=<unknown>, Timeout": "gpu-firmware",
    "NVRM: GPU 0000:04:00.0: GPU has fallen off the bus.": "gpu-off-bus",
    "NVRM: The NVIDIA GPU 0000:05:00.0\nNVRM: (PCI ID: 10de:2330) installed in this system has\n"
    "NVRM: fallen off the bus and is not responding to commands.": "gpu-off-bus",
    "nvidia-nvswitch0: SXid (PCI:0000:06:00.0): 12028, Non-fatal, Link 32": "nvswitch-error",
}


@pytest.fixture
def log():
    """Writes lines to the kernel log, below the console's level and with no rate limit."""
    limit = Path("/proc/sys/kernel/printk_devkmsg")
    before = limit.read_text()
    limit.write_text("on\n")
    with open("/dev/kmsg", "wb", buffering=0) as kmsg:
        yield lambda line: kmsg.write(f"<7>{line}\n".encode())
    limit.write_text(before)


def prepare_gpu(workdir):
    folder = workdir / "driver/nvidia/gpus/0000:3b:00.0"
    folder.mkdir(parents=True)
    (folder / "information").write_text(INFORMATION)
    os.mknod(workdir / "nvidia5", stat.S_IFCHR | 0o600, os.makedev(195, 5))


def flood(log, line, pid):
    """Waits for the daemon's own descriptor to run dry, so that the kernel overwrites nothing."""
    number = next(int(link.name) for link in Path(f"/proc/{pid}/fd").iterdir()
                  if os.path.realpath(link) == "/dev/kmsg")
    with open(os.pidfd_open(pid), "rb", buffering=0) as process, \
            open(ctypes.CDLL(None).syscall(SYS_PIDFD_GETFD, process.fileno(), number, 0),
                 "rb", buffering=0) as reader:
        for _ in range(FLOOD // BATCH):
            for _ in range(BATCH):
                log(line)
            wait_until(lambda: not select.select([reader], [], [], 0)[0], "the daemon to read")


def errors_of(journal, pci):
    return [error for error in journal.incidents("gpu-error")
            if error.report["gpu_faults"][0]["pci"] == pci]


@pytest.mark.guest
def test_gpu_errors(start_daemon, journal, jobs, programs, workdir, log):
    prepare_gpu(workdir)
    daemon = start_daemon(wrapper=MOUNT_DRIVER)
    stuck = jobs.start(bed.PYTHON, "-c", OPEN_GPU, programs("deadlock"), "mutex")
    hang = journal.wait_for("hang", stuck.pid)
    assert hang["MLMON_GPU"] == UUID

    for line in FORMS:
        log(line)
    log("NVRM: Xid (PCI:0000:3b:00): 79, pid=999999, name=secret, GPU has fallen off the bus.")
    log("NVRM: GPU 0000:3b:00.0: GPU has fallen off the bus.")
    error = wait_until(lambda: errors_of(journal, "0000:3b:00.0"), "Xid 79")[0]
    assert (error["MLMON_GPU"], error["PRIORITY"]) == (UUID, "3")
    assert error.report["related_ids"] == [hang["MLMON_ID"]]
    assert "bystander" in error.message and "MLMON_UID" not in error.fields

    on_gpu = jobs.start(bed.PYTHON, "-c", OPEN_GPU, programs("crash"))
    elsewhere = jobs.start(programs("crash"))
    crash = journal.wait_for("crash", on_gpu.pid)
    assert crash.report["gpu_faults"][0]["id"] == error["MLMON_ID"]
    assert "Xid 79" in crash.report["why"] and "drain the node" in crash.report["next"]
    assert "secret" not in crash["MLMON_REPORT"]
    assert "gpu_faults" not in journal.wait_for("crash", elsewhere.pid).report

    flood(log, "NVRM: Xid (PCI:0000:07:00): 13, x", daemon.job.pid)
    daemon.stop()
    log("NVRM: Xid (PCI:0000:08:00): 48, while no daemon runs")
    start_daemon()
    log("NVRM: Xid (PCI:0000:09:00): 74, after the restart")
    wait_until(lambda: errors_of(journal, "0000:09:00.0"), "the last line")

    counts = [entry.report.get("repeats", 1) for entry in errors_of(journal, "0000:07:00.0")]
    assert sum(counts) == FLOOD and len(counts) < 10
    causes = [entry["MLMON_CAUSE"] for entry in journal.incidents("gpu-error")]
    assert [cause for cause in causes if cause != "gpu-exception"] == [
        *FORMS.values(), "gpu-off-bus", "gpu-link-error"]


@pytest.mark.guest
def test_a_lost_link_is_named_in_the_hang_that_follows(daemon, journal, jobs, programs, log):
    log("mlx5_core 0000:3b:00.0 mlx5_0: Port: 1 Link DOWN")
    error = journal.wait_for("node-error")
    assert (error["MLMON_CAUSE"], error["PRIORITY"]) == ("link-down", "5")

    hang = journal.wait_for("hang", jobs.start(programs("deadlock"), "mutex").pid)
    assert "network port mlx5_0: its link went down" in hang.message.splitlines()[1]
    assert hang.report["node_faults"][0]["id"] == error["MLMON_ID"]

    log("mce: [Hardware Error]: CPU 1: Machine Check Exception: 5 Bank 4: b200000000070f0f")
    check = wait_until(lambda: journal.incidents("node-error")[1:], "the machine check")[0]
    assert (check["MLMON_CAUSE"], check["PRIORITY"]) == ("machine-check", "3")
    assert check.report["related_ids"] == [hang["MLMON_ID"]]


@pytest.mark.guest
def test_a_firmware_record_is_an_alarm_and_a_bad_index_a_note(daemon, journal, jobs, programs, log):
    job = jobs.start(programs("deadlock"), "mutex")
    journal.wait_for("hang", job.pid)
    log(f"NVRM: Xid (PCI:0000:01:00): 31, pid={job.pid}, name=deadlock, Ch 8")
    assert journal.wait_for("gpu-error")["PRIORITY"] == "5"
    log("mlx5_core 0000:3b:00.0 mlx5_0: Port: 1 Link DOWN")
    journal.wait_for("node-error")
    job.signal(signal.SIGABRT)
    assert "Xid 31" in journal.wait_for("crash", job.pid).report["why"]

    for line in ("event severity: recoverable", " Error 0, type: recoverable",
                 "  section_type: ARM processor error"):
        log("{1}[Hardware Error]: " + line)
    [check] = wait_until(lambda: journal.incidents("node-error")[1:], "the firmware's record")
    assert (check["MLMON_CAUSE"], check["PRIORITY"]) == ("machine-check", "3")


@pytest.mark.guest
@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_fault_between_two_daemons_is_told_once(jobs, programs, journal, start_daemon, log,
                                                  ending):
    lost = "NVRM: Xid (PCI:0000:{}:00): 79, GPU has fallen off the bus."
    log(lost.format("01"))
    first = Daemon(jobs, programs, journal)
    log(lost.format("02"))
    journal.wait_for("gpu-error")
    first.settle()
    first.job.signal(ending)
    first.job.wait()
    log(lost.format("03"))
    start_daemon().settle()

    assert [(error.report["gpu_faults"][0]["pci"], error.report.get("remarks"))
            for error in journal.incidents("gpu-error")] == [
        ("0000:02:00.0", None),
        ("0000:03:00.0", ["the kernel logged this while mlmon was not running"])]
