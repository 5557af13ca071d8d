"""Containers as HPC runs them: a user's own namespace, with its image on FUSE or with sub-uids."""
import json
import shutil
import signal
from pathlib import Path

import pytest

from harness import bed, report
from harness.waiting import wait_until

OWNER, FIRST_SUB_UID = 4321, 300000

# As Apptainer does it: the server and the job share a namespace that root is outside of.
ON_FUSE = """
import subprocess, sys
server = subprocess.Popen([sys.executable, sys.argv[1], "image", "mounted"],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE)
assert server.stdout.readline() == b"READY\\n"
subprocess.run(sys.argv[2:])
server.wait()
"""
AS_SUB_UID = """
import ctypes, os, sys
assert ctypes.CDLL(None).unshare(0x10000000) == 0
print("UNSHARED")
os.read(0, 1)
os.setresgid(7, 7, 7)
os.setresuid(7, 7, 7)
os.execv(sys.argv[1], sys.argv[1:])
"""
VISIT = """
import ctypes, os, sys
assert ctypes.CDLL(None).setns(os.open(sys.argv[1], os.O_RDONLY), 0) == 0
os.abort()
"""


@pytest.fixture
def on_fuse(jobs, programs, workdir):
    if not Path("/dev/fuse").exists():
        pytest.skip("there is no /dev/fuse")
    for name in ("image", "mounted"):
        (workdir / name).mkdir()

    def start(program, *arguments):
        shutil.copy(programs(program), workdir / "image")
        return jobs.start("unshare", "--map-root-user", "--mount", bed.PYTHON, "-c", ON_FUSE,
                          bed.TESTS / "e2e/harness/fuse_server.py", f"mounted/{program}",
                          *arguments)

    return start


@pytest.fixture
def as_sub_uid(jobs, programs):
    if jobs.run("unshare", "--user", "true", uid=OWNER).returncode:
        pytest.skip("an ordinary user may not make a user namespace here")

    def start(program, *arguments):
        job = jobs.start(bed.PYTHON, "-c", AS_SUB_UID, programs(program), *arguments, uid=OWNER)
        job.wait_for_output("UNSHARED")
        for name in ("uid_map", "gid_map"):
            Path(f"/proc/{job.pid}/{name}").write_text(f"0 {OWNER} 1\n1 {FIRST_SUB_UID} 100\n")
        return job.proceed()

    return start


@pytest.mark.core
def test_a_hang_on_a_users_own_fuse_mount_has_names(daemon, journal, on_fuse):
    on_fuse("deadlock", "mutex")

    process = journal.wait_for("hang").process
    named = {frame.get("function") for stack in process["stacks"] for frame in stack["frames"]}
    assert {"update_model", "drain_queue"} <= named


def test_a_crash_on_a_users_own_fuse_mount_has_names(daemon, journal, on_fuse):
    job = on_fuse("crash", "wait").ready()
    daemon.settle()
    job.proceed()

    assert journal.wait_for("crash").functions()[:3] == ["store_result", "train_step", "main"]


def test_a_wrapper_with_threads_that_passes_a_crash_on_is_no_second_alarm(daemon, journal, jobs,
                                                                          programs):
    wrapper = jobs.start(programs("pass_on"), programs("crash"))
    assert wrapper.wait() == -signal.SIGSEGV

    wait_until(journal.alarms, "the crash")
    daemon.settle()
    assert [alarm["MLMON_COMM"] for alarm in journal.alarms()] == ["crash"]


@pytest.mark.core
def test_a_sub_uid_counts_as_the_containers_owner(daemon, journal, mlmon, as_sub_uid):
    job = as_sub_uid("deadlock", "mutex")

    incident = journal.wait_for("hang", job.pid)
    assert Path(f"/proc/{job.pid}").stat().st_uid == FIRST_SUB_UID + 6
    assert incident["MLMON_UID"] == str(OWNER)
    dump = json.loads(mlmon("dump", "--json", job.pid, uid=OWNER, check=True).stdout)
    assert report.stack_of(dump, job.pid)["frames"]
    assert mlmon("dump", job.pid, uid=OWNER + 1).returncode == 1


def test_root_that_has_entered_the_container_stays_hidden(daemon, journal, jobs, mlmon, as_sub_uid):
    container = as_sub_uid("crash", "wait").ready()
    visitor = jobs.start(bed.PYTHON, "-c", VISIT, f"/proc/{container.pid}/ns/user")

    assert journal.wait_for("crash", visitor.pid)["MLMON_PRIVILEGED"] == "1"
    assert "abort" not in mlmon("list", uid=OWNER).stdout
