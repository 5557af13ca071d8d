"""The interpreter is found however it was linked and wherever it runs.

test_python_versions.py has the distribution's, pyenv's and conda's own programs.
"""
import shlex
import signal
import sysconfig
from pathlib import Path

import pytest

from harness import bed, pythons, report

EMBEDDER = """
#include <Python.h>
int main(int argc, char **argv) { return Py_BytesMain(argc, argv); }
"""
config = sysconfig.get_config_var


def embedded(programs, *libraries):
    if not Path(config("INCLUDEPY"), "Python.h").exists():
        pytest.skip("libpython3-dev is not installed")
    return [programs.compile("simulator", EMBEDDER, "-I", config("INCLUDEPY"), *libraries)]


def embedded_shared(jobs, programs):
    return embedded(programs, f"-lpython{config('LDVERSION')}")


def embedded_static(jobs, programs):
    # Debian 13's archive lacks the code behind its hash modules, which the job does not use.
    return embedded(programs, "-no-pie", "-rdynamic", Path(config("LIBPL"), config("LIBRARY")),
                    "-lexpat", "-lz", "-lm", "-Wl,--unresolved-symbols=ignore-all")


def venv(jobs, programs):
    jobs.run(bed.PYTHON, "-m", "venv", "--without-pip", "--copies", "venv", check=True)
    return ["venv/bin/python"]


def container(jobs, programs):
    """Its path names nothing outside its mount namespace."""
    script = f'mkdir box; mount -t tmpfs box box; cp {bed.PYTHON} box/app; exec box/app "$@"'
    return ["unshare", "--mount", "sh", "-ec", script, "sh"]


def chroot(jobs, programs):
    script = f"""mkdir box; mount -t tmpfs box box; mkdir box/usr box/work
        mount --rbind /usr box/usr; mount --bind . box/work; cp -P /lib /lib64 box
        cp {shlex.quote(bed.PYTHON)} box/app; exec chroot box /usr/bin/env -C /work /app "$@"
        """
    return ["unshare", "--mount", "sh", "-ec", script, "sh"]


def conda(jobs, programs):
    if lack := bed.lack_of("ML_PYTHON"):
        pytest.skip(lack)
    return [bed.ML_PYTHON]


@pytest.fixture(autouse=True)
def python_jobs(workdir, programs):
    pythons.install_jobs(workdir, programs)


@pytest.mark.parametrize("build",
                         [embedded_shared, embedded_static, venv, container, chroot, conda])
def test_build(build, daemon, journal, jobs, mlmon, programs, workdir):
    job = jobs.start(*build(jobs, programs), "shapes.py", "crash_when_told").ready()
    daemon.settle()

    pythons.assert_matches_traceback(pythons.dump(mlmon, job.pid), workdir)
    assert job.proceed().wait() == -signal.SIGSEGV
    process = journal.wait_for("crash", job.pid).process
    pythons.assert_matches_traceback(process, workdir, at_crash=True)


def test_forked_child(daemon, journal, jobs, mlmon, workdir):
    job = jobs.start(bed.PYTHON, "shapes.py", "crash_when_told", "fork").ready()
    child = pythons.about(workdir)["pid"]
    daemon.settle()

    assert child != job.pid
    pythons.assert_matches_traceback(pythons.dump(mlmon, child), workdir)
    job.proceed()
    process = journal.wait_for("crash", child).process
    pythons.assert_matches_traceback(process, workdir, at_crash=True)


def test_process_older_than_the_daemon(start_daemon, journal, jobs, workdir):
    job = jobs.start(bed.PYTHON, "shapes.py", "crash_when_told").ready()
    start_daemon().settle()

    job.proceed()
    process = journal.wait_for("crash", job.pid).process
    pythons.assert_matches_traceback(process, workdir, at_crash=True)


@pytest.mark.core
@pytest.mark.brief
def test_crash_a_few_milliseconds_in(daemon, journal, jobs):
    pythons.introduce(bed.PYTHON, daemon, jobs)

    job = jobs.start(bed.PYTHON, "-S", "-c", "import posix\ndef start(): posix.abort()\nstart()")

    stack = journal.wait_for("crash", job.pid).crashed_stack
    assert [(frame["function"], frame["line"]) for frame in report.frames(stack, "python")] == \
        [("start", 2), ("<module>", 3)]
