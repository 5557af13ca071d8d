"""`mlmon dump --locals`. test_python_versions.py has the values on each version."""
import pytest

from harness import bed, pythons

TENSORS = """
import numpy, torch
def step():
    batch, loss, weight = torch.ones(8, 1, 512), torch.tensor(1.0), torch.nn.Linear(3, 4).weight
    empty, many, view = torch.ones(0, 3), torch.ones(1, 2, 3, 1, 2, 3), torch.ones(6, 4)[1:].t()
    array = numpy.zeros((2, 5))
    input("READY\\n")
step()
"""

WAITING = """
import threading
def wait(step): print("READY", flush=True); done.wait()
done = threading.Event()
wait(1200)
"""


def test_values_are_text_and_only_this_flag_shows_them(jobs, mlmon, workdir, programs):
    pythons.install_jobs(workdir, programs)
    job = jobs.start(bed.PYTHON, "variables.py").ready()

    text = mlmon("dump", "--locals", job.pid).stdout
    assert "load (variables.py:23)\n       shard = 'shard-07.tar'\n       step = 1200\n" in text
    assert "made-up" not in text and "\x1b" not in text
    assert "shard-07" not in mlmon("dump", "--json", job.pid).stdout


@pytest.mark.needs("ML_PYTHON")
def test_tensors_show_their_shapes(jobs, mlmon):
    job = jobs.start(bed.ML_PYTHON, "-c", TENSORS).ready()

    assert pythons.locals_of(mlmon, job.pid, "step") == {
        "batch": "<Tensor of shape [8, 1, 512]>", "loss": "<Tensor of shape []>",
        "weight": "<Parameter of shape [4, 3]>", "empty": "<Tensor of shape [0, 3]>",
        "many": "<Tensor of shape [1, 2, 3, 1, 2, 3]>", "view": "<Tensor of shape [4, 5]>",
        "array": "<numpy.ndarray of shape [2, 5]>"}


def test_only_the_owner_gets_them_from_the_service(daemon, jobs):
    as_nobody = ["setpriv", f"--reuid={bed.NOBODY}", f"--regid={bed.NOBODY}", "--clear-groups"]
    own = jobs.start(*as_nobody, bed.PYTHON, "-c", WAITING).ready()
    roots = jobs.start(bed.PYTHON, "-c", WAITING).ready()
    daemon.settle()

    assert "step = 1200" in jobs.run(*as_nobody, bed.MLMON, "dump", "--locals", own.pid).stdout
    refused = jobs.run(*as_nobody, bed.MLMON, "dump", "--locals", roots.pid)
    assert refused.returncode == 1 and "1200" not in refused.stdout


def test_no_value_reaches_the_journal(daemon, journal, jobs, mlmon):
    job = jobs.start(bed.PYTHON, "-c", WAITING, env={"MLMON_JOB": "8841"}).ready()
    mlmon("dump", "--locals", job.pid, check=True)

    assert '"locals"' not in journal.wait_for("hang", job.pid)["MLMON_REPORT"]
