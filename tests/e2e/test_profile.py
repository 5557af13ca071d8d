"""`mlmon profile`, with and without the service."""
import json
import signal
from xml.etree import ElementTree

import pytest

from harness import bed
from test_list_show import assert_refused


@pytest.fixture
def profile(mlmon):
    def run(*arguments, **options):
        result = mlmon("profile", "--for", "1s", *arguments, **options)
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run


@pytest.mark.parametrize("shape", ["plain", "thread", "child"])
def test_the_answer_is_the_line_that_does_the_work(start_steps, profile, shape):
    lines = profile(start_steps(shape).pid).splitlines()

    assert [line.split()[0] for line in lines[1:5]] == ["Why:", "Look:", "Others:", "Next:"]
    assert lines[2].endswith("forward (steps.py:11)")


@pytest.mark.parametrize("has_service", [False, True])
def test_the_owner_needs_no_root(start_daemon, start_steps, profile, mlmon, has_service):
    if has_service:
        start_daemon()
    own, other = start_steps("plain", uid=bed.NOBODY), start_steps("zip")

    assert "forward (steps.py:11)" in json.loads(profile(own.pid, "--json", uid=bed.NOBODY))["look"]
    assert_refused(mlmon("profile", other.pid, uid=bed.NOBODY), 1, "no live process of yours")


def test_native_frames_stand_below_python_ones__is_stopped(start_steps, profile):
    job = start_steps("plain")
    stacks = [line.rpartition(" ")[0] for line in profile(job.pid, "--folded").splitlines()]

    assert any("nanosleep" in stack.partition("forward (steps.py:11)")[2] for stack in stacks)
    assert "nanosleep" not in profile(job.pid, "--folded", "--python")


def test_a_jobs_id_wins_over_a_pid(jobs, start_steps, profile):
    other = start_steps("spin")
    job = jobs.start(bed.PYTHON, "steps.py", "plain", env={"SLURM_JOB_ID": str(other.pid)}).ready()

    assert json.loads(profile("--job", other.pid, "--json"))["processes"][0]["pid"] == job.pid


def test_a_thread_that_runs_is_sampled(start_steps, profile):
    process, = json.loads(profile(start_steps("spin").pid, "--json"))["processes"]

    assert process["own_line"].startswith("spin (steps.py:")


def test_the_flame_graph_is_one_svg_file(start_steps, profile, workdir):
    profile(start_steps("plain").pid, "--svg", "out.svg")

    titles = ElementTree.parse(workdir / "out.svg").iter("{http://www.w3.org/2000/svg}title")
    assert any("forward (steps.py:11)" in title.text for title in titles)


def test_a_stopped_process_is_said_to_be_stopped(start_steps, profile):
    job = start_steps("plain")
    job.signal(signal.SIGSTOP)

    assert f"pid {job.pid} is stopped" in profile(job.pid)


def test_a_failure_leaves_no_picture(jobs, mlmon, workdir):
    job = jobs.start("sleep", "1h")

    assert_refused(mlmon("profile", "--python", "--svg", "out.svg", job.pid), 1, "runs no Python")
    assert not (workdir / "out.svg").exists()


@pytest.mark.parametrize("arguments, words", [
    (["--rate", "0", "1"], "--rate must be from 1 to 1000"), (["--for", "11m", "1"], "at most 10m"),
    (["--job", ""], "give exactly one"), (["--json", "--folded", "1"], "choose either")])
def test_bad_arguments_are_refused(mlmon, arguments, words):
    assert_refused(mlmon("profile", *arguments), 2, words)
