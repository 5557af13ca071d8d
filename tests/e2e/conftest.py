"""The fixtures of the end-to-end tests."""
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from harness import bed
from harness.daemon import KERNEL_LOG_POSITION, OPEN_HANGS, RECENT_CRASHES, UNWRITTEN, Daemon
from harness.jobs import Jobs
from harness.journal import Journal
from harness.programs import Programs

SLOW_FILES = {"test_dead_file_system.py", "test_storms.py", "test_trace.py", "test_trace_futex.py"}


def pytest_addoption(parser):
    parser.addoption("--churn-seconds", type=int, default=30,
                     help="how long test_kernel_health.py starts and ends daemons")
    parser.addoption("--restart-seconds", type=int, default=15,
                     help="how long test_journal_trouble.py restarts journald and the daemon")


def pytest_configure():
    # A shell starts a background command with these ignored, which the jobs would inherit.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)


def is_slow(item):
    needs = [need for marker in item.iter_markers("needs") for need in marker.args]
    return "ML_PYTHON" in needs or (item.location[0] in SLOW_FILES
                                    and not item.get_closest_marker("core"))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in filter(is_slow, items):
        item.add_marker("slow")
    if not bed.IN_GUEST:
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("guest")])
        items[:] = [item for item in items if not item.get_closest_marker("guest")]


def pytest_runtest_setup(item):
    if not (bed.IN_SANDBOX or bed.IN_GUEST):
        pytest.exit("these tests erase the journal they run beside: start them with tests/e2e/run")
    for marker in item.iter_markers("needs"):
        for lack in filter(None, map(bed.lack_of, marker.args)):
            pytest.skip(lack)


@pytest.fixture
def workdir():
    """The folder that jobs run in, open to every user."""
    path = Path(tempfile.mkdtemp())
    path.chmod(0o1777)
    yield path
    shutil.rmtree(path)


@pytest.fixture
def jobs(workdir):
    jobs = Jobs(workdir)
    yield jobs
    jobs.end_all()
    for job in jobs.started:
        print(f"--- pid {job.pid}: {job.name}\n{job.output[-4000:]}")


@pytest.fixture
def programs(workdir, jobs):
    return Programs(workdir, jobs)


@pytest.fixture
def no_debug_files(jobs):
    """For a test of very many workers: unpacking libc's DWARF is most of the cost of each."""
    is_hidden = jobs.run("mount", "-t", "tmpfs", "empty", "/usr/lib/debug").returncode == 0
    yield
    if is_hidden:
        jobs.run("umount", "--lazy", "/usr/lib/debug", check=True)


@pytest.fixture
def journal():
    journal = Journal()
    yield journal
    print(f"--- journal\n{journal.text()[-8000:]}")


@pytest.fixture
def start_daemon(jobs, programs, journal):
    """For a test that prepares something first, or passes arguments."""
    daemons = []
    OPEN_HANGS.unlink(missing_ok=True)
    RECENT_CRASHES.unlink(missing_ok=True)
    KERNEL_LOG_POSITION.unlink(missing_ok=True)
    shutil.rmtree(UNWRITTEN, ignore_errors=True)

    def start(*arguments, **options):
        daemons.append(Daemon(jobs, programs, journal, arguments, **options))
        return daemons[-1]

    yield start
    for daemon in daemons:
        daemon.stop()


@pytest.fixture
def daemon(start_daemon):
    return start_daemon()


@pytest.fixture
def mlmon(jobs, workdir):
    """mlmon("list", "--json") runs the command to its end. Takes the options of Jobs.run."""
    def run(*arguments, **options):
        binary = bed.MLMON
        if "uid" in options:
            # The checkout may lie in a home that other users cannot enter.
            binary = shutil.copyfile(bed.MLMON, workdir / "mlmon")
            binary.chmod(0o755)
        return jobs.run(binary, *arguments, **options)

    return run


@pytest.fixture
def start_steps(jobs, workdir):
    shutil.copy(bed.TESTS / "e2e/python_jobs/steps.py", workdir)

    def start(shape, **options):
        return jobs.start(bed.PYTHON, "steps.py", shape, env={"SLURM_JOB_ID": shape},
                          **options).ready()

    return start
