"""A mistake gets one line that names it, and the conventional exit status."""
import re

import pytest

from harness import bed

USAGE, FAILURE = 2, 1
NO_SUCH_PID = "4194303"


def assert_one_line(result, status, naming):
    assert (result.returncode, result.stdout) == (status, "")
    [line] = result.stderr.splitlines()
    assert re.search(naming, line)


@pytest.mark.parametrize("command, naming", [
    ("frobnicate", "frobnicate"),
    ("--frobnicate", "--frobnicate"),
    ("daemon --frobnicate", "--frobnicate"),
    ("daemon --hang-after", "--hang-after"),
    ("daemon --hang-after soon", "soon"),
    ("daemon --hang-after -5s", "-5s"),
    ("run --hang-after 5parsecs -- true", "5parsecs"),
    ("run", "(?i)command|CMD"),
    ("dump", "(?i)pid"),
    ("dump twelve", "twelve"),
])
def test_bad_usage(command, naming, mlmon):
    assert_one_line(mlmon(*command.split()), USAGE, naming)


@pytest.mark.parametrize("command", ["daemon", "run -- true", "dump 1"])
def test_no_root(command, mlmon):
    assert_one_line(mlmon(*command.split(), uid=bed.NOBODY), FAILURE, "root|sudo")


def test_unknown_pid(mlmon):
    assert_one_line(mlmon("dump", NO_SUCH_PID), FAILURE, NO_SUCH_PID)


def test_no_btf(jobs):
    hide_btf = 'mount -t tmpfs empty /sys/kernel/btf && exec "$0" daemon'

    assert_one_line(jobs.run("unshare", "--mount", "sh", "-c", hide_btf, bed.MLMON), FAILURE, "BTF")


@pytest.mark.parametrize("verb", ["", "daemon", "run", "list", "show", "dump"])
def test_help_needs_no_root(verb, mlmon):
    result = mlmon(*verb.split(), "--help", uid=bed.NOBODY)

    assert (result.returncode, result.stderr) == (0, "")
    assert f"mlmon {verb}" in result.stdout


def test_version(mlmon):
    assert re.match(r"mlmon \d+\.\d+", mlmon("--version", check=True).stdout)
