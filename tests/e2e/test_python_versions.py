"""Each interpreter's frames equal those of its own `traceback`, live, at a crash and in an
exception."""
import json
import re
import signal

import pytest

from harness import bed, pythons, report
from harness.waiting import wait_until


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


PARKED = {"while True:\n    time.sleep(0.1)": True,
          "done = False\nwhile not done:\n    time.sleep(0.1)": False,
          "while not os.path.exists('done'):\n    time.sleep(0.1)": False,
          "while True:\n    if os.path.exists('done'): break\n    time.sleep(0.1)": False,
          "async def main(): await asyncio.Event().wait()\nasyncio.run(main())": True,
          "async def main(): await asyncio.Future()\nasyncio.run(main())": True,
          "async def main():\n    done = asyncio.Event()\n    await done.wait()\n"
          "asyncio.run(main())": False}


def test_parked(python, daemon, jobs, mlmon):
    if jobs.run(python, "-c", "import asyncio; asyncio.run").returncode:
        pytest.skip("objects are followed from Python 3.7 on")
    lead = "import asyncio, os, time\nprint('READY')\n"
    started = {code: jobs.start(python, "-c", lead + code).ready() for code in PARKED}
    daemon.settle()

    def is_parked(job):
        shown = mlmon("dump", "--why", job.pid).stdout
        return "between two waits" not in shown and ["nothing was ever meant" in shown]

    assert {code: wait_until(lambda: is_parked(job), "a look at its wait")[0]
            for code, job in started.items()} == PARKED


def is_at_least(python, jobs, minor):
    code = f"import sys; sys.exit(sys.version_info < (3, {minor}))"
    return not jobs.run(python, "-c", code).returncode


def skip_before(python, jobs, minor):
    if not is_at_least(python, jobs, minor):
        pytest.skip(f"it needs Python 3.{minor}")


@pytest.mark.parametrize("written_in", ["c", "python"])
def test_tasks_equal_those_of_asyncio(python, written_in, jobs, mlmon, workdir):
    skip_before(python, jobs, 8)
    if written_in == "python" and is_at_least(python, jobs, 14):
        pytest.skip("from 3.14 on, all_tasks() leaves out tasks that are written in Python")
    job = jobs.start(python, "tasks.py", written_in).ready()

    pythons.assert_matches_all_tasks(pythons.dump(mlmon, job.pid), workdir)


@pytest.mark.slow
@pytest.mark.parametrize("case, cause", [("hang-collector-died", "task-died"),
                                         ("hang-engine-drops-request", "request-unanswered"),
                                         ("hang-asyncio-semaphore-nested", "task-cycle")])
def test_the_waits_of_tasks(python, case, cause, daemon, journal, jobs):
    skip_before(python, jobs, 8)
    jobs.start(python, "-B", bed.TESTS / "cases" / case / "job.py",
               env={"MLMON_JOB": "8841", "PYTHONPATH": str(bed.TESTS / "cases/support")})

    assert journal.wait_for_alarm()["MLMON_CAUSE"] == cause


def test_locals(python, jobs, mlmon):
    skip_before(python, jobs, 7)
    job = jobs.start(python, "variables.py").ready()

    assert pythons.locals_of(mlmon, job.pid, "<module>") == {"epoch": "3", "HF_TOKEN": "***"}
    found = pythons.locals_of(mlmon, job.pid, "load")
    assert len(found.pop("long")) == 200
    assert found.pop("copy").startswith("['sshpass', '-p', ***")
    assert found == {
        "shard": "'shard-07.tar'", "step": "1200", "rest": "()", "offset": "-1099511627776",
        "rate": "0.25", "is_last": "True", "nothing": "None", "huge": "<a large int>",
        "data": "<bytes of 3>", "sizes": "[0, 1, 2, 3, 4, 5, ... 100 in all]",
        "batch": "{'ids': (1, 2), 'api_key': ***, 'deep': [<list of 1>]}", "passwords": "***",
        "max_new_tokens": "256", "command": "['login', '--password', ***]",
        "url": "'postgresql://ml:***@db/runs'", "escape": "'\\x1b[2J'",
        "decoder": "<JSONDecoder>", "secrets": "{'db': ***}", "token_str": "***",
        "headers": "{<bytes of 13>: ***}",
        "setting": "{'name': 'DB_PASSWORD', 'value': ***}", "pad_token": "'[PAD]'",
        "tokens": "[101, 2023]", "now": "1798781234.5"}


def raise_in(python, jobs, way):
    if jobs.run(python, "-c", "import sys; print(sys.version)").stdout.startswith("2."):
        pytest.skip("Python 2 has no chains")
    jobs.run("sh", "-c", '"$@" 2>&1 | cat', "sh", python, "raising.py", way,
             env={"PYTHONIOENCODING": "utf-8"})


@pytest.mark.parametrize("way", ["plain", "own-hook", "wrapped-hook", "child", "caught"])
def test_exception(python, way, daemon, journal, jobs, workdir):
    raise_in(python, jobs, way)

    incident = journal.wait_for("exit" if way == "caught" else "exception")
    last, first = incident.process["exceptions"]
    expected = json.loads((workdir / "expected.json").read_text())
    assert (last["type"], last["message"]) == ("RuntimeError", "no data in \u00e9poque 3")
    assert (first["type"], first["is_cause"]) == ("FileNotFoundError", True)
    assert first["message"] == "[Errno 2] No such file or directory: 'no-such-shard'"
    assert incident.report["look"] == f"train (raising.py:{expected['line']})"
    assert [[frame["function"], frame["line"]]
            for frame in report.frames(first["traceback"], "python")] == expected["cause"]
    assert [(each.is_alarm, each.report.get("repeats")) for each in journal.incidents()] == [
        (False, None)]


def test_an_import_error_that_was_got_over_is_no_cause(python, daemon, journal, jobs):
    job = jobs.start(python, "-c", "import sys, time, traceback\ntry: import absent\n"
                     "except ImportError: traceback.print_exc()\n"
                     "time.sleep(3); sys.exit('loss is NaN')")

    assert journal.wait_for("exit", job.pid).process["exit"]["reason"] == "loss is NaN"
    assert "exceptions" not in journal.incidents()[0].process


@pytest.mark.parametrize("code, why", [("def train(:", "SyntaxError: invalid syntax"),
                                       ("{}['label']", "KeyError: 'label'")])
def test_exception_on_the_first_line(python, code, why, daemon, journal, jobs, workdir):
    """From 3.13 on, in colours."""
    (workdir / "train.py").write_text(code + "\n")
    job = jobs.start(python, "train.py", env={"FORCE_COLOR": "1"})

    incident = journal.wait_for("exception", job.pid)
    assert (incident.report["why"], incident.report["look"]) == (
        f"uncaught {why}", "<module> (train.py:1)")


@pytest.mark.needs("gcc")
def test_layout_matches_the_headers(python, jobs):
    result = jobs.run(bed.TESTS / "pythons/layouts", python)

    assert result.returncode == 0, result.stdout + result.stderr
