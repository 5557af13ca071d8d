"""Each interpreter's frames equal those of its own `traceback`, live and at a crash."""
import re
import signal

import pytest

from harness import bed, pythons


def versions():
    yield pytest.param(bed.PYTHON, id="system", marks=pytest.mark.core)
    for version, path in pythons.interpreters().items():
        missing = pytest.mark.skipif(not path, reason=f"Python {version} was not to be had")
        yield pytest.param(path, id=version, marks=missing)


@pytest.fixture(params=list(versions()))
def python(request, workdir, programs):
    pythons.install_jobs(workdir, programs)
    return request.param


def test_live(python, jobs, mlmon, workdir):
    job = jobs.start(python, "shapes.py", "announce_and_park").ready()

    pythons.assert_matches_traceback(pythons.dump(mlmon, job.pid), workdir)


def test_version_and_thread_names(python, jobs, mlmon, workdir):
    job = jobs.start(python, "shapes.py", "announce_and_park").ready()

    process, about = pythons.dump(mlmon, job.pid), pythons.about(workdir)
    assert re.match(r"[\d.]*", process["python_version"])[0] == about["version"]
    assert {thread.get("python_name") for thread in process["threads"]} == set(about["threads"])


def test_crash(python, daemon, journal, jobs, workdir):
    job = jobs.start(python, "shapes.py", "crash_when_told").ready()
    daemon.settle()

    assert job.proceed().wait() == -signal.SIGSEGV
    process = journal.wait_for("crash", job.pid).process
    pythons.assert_matches_traceback(process, workdir, at_crash=True)


@pytest.mark.needs("gcc")
def test_layout_matches_the_headers(python, jobs):
    result = jobs.run(bed.TESTS / "pythons/layouts", python)

    assert result.returncode == 0, result.stdout + result.stderr
