"""mlmon dump --python."""
import json

import pytest

from harness import bed

JOB = """
import threading, time
def load(): time.sleep(600)
threading.Thread(target=load, name="loader", daemon=True).start()
def train(): input("READY")
train()
"""


def functions(mlmon, pid, **options):
    process = json.loads(mlmon("dump", "--python", "--json", pid, check=True, **options).stdout)
    frames = [frame for stack in process["stacks"] for frame in stack["frames"]]
    assert {frame["language"] for frame in frames} == {"python"}
    return {frame["function"] for frame in frames}


@pytest.mark.core
def test_without_a_service(jobs, mlmon):
    job = jobs.start(bed.PYTHON, "-c", JOB).ready()

    assert {"load", "train"} <= functions(mlmon, job.pid)
    text = mlmon("dump", "--python", job.pid, check=True).stdout
    assert "2 threads in Python" in text and "loader" in text and "libc" not in text


def test_a_user_sees_only_their_own(daemon, jobs, mlmon):
    own, foreign = (jobs.start(bed.PYTHON, "-c", JOB, uid=uid).ready() for uid in (bed.NOBODY, 0))
    daemon.settle()

    assert {"load", "train"} <= functions(mlmon, own.pid, uid=bed.NOBODY)
    refused = mlmon("dump", "--python", foreign.pid, uid=bed.NOBODY)
    assert (refused.returncode, refused.stdout) == (1, "")


def test_a_program_without_python(jobs, mlmon, programs):
    result = mlmon("dump", "--python", jobs.start(programs("parked")).ready().pid)

    assert result.returncode == 1 and "runs no Python" in result.stderr
