"""Python jobs, and their frames held against the interpreter's own."""
import json
import os
import shutil

from harness import bed, report

FRAMES_AT_A_CRASH = 256


def interpreters():
    """By version, from what tests/pythons/find printed. One that it could not get has no path."""
    return dict(entry.split("=", 1) for entry in os.environ.get("PYTHONS", "").split())


def introduce(python, daemon, jobs):
    """A crash has Python frames only once the daemon has read that interpreter's file."""
    job = jobs.start(python, "-c", "import os; os.write(1, b'READY'); os.read(0, 1)").ready()
    daemon.settle()
    assert job.proceed().wait() == 0


def install_jobs(workdir, programs):
    shutil.copytree(bed.TESTS / "e2e/python_jobs", workdir, dirs_exist_ok=True)
    programs("libstops.so")


def dump(mlmon, pid):
    return json.loads(mlmon("dump", pid, "--json", check=True).stdout)


def about(workdir):
    """The pid, version and thread names of a shapes.py that is ready."""
    return json.loads((workdir / "about.json").read_text())


def assert_matches_traceback(process, workdir, at_crash=False):
    """Every thread of shapes.py has the functions, files and lines that it wrote down."""
    recorded = {int(path.stem): json.loads(path.read_text()) for path in workdir.glob("*.stack")}
    assert sorted(recorded) == sorted(thread["tid"] for thread in process["threads"])
    assert len(recorded[process["pid"]]) > FRAMES_AT_A_CRASH

    for tid, expected in recorded.items():
        stack = report.stack_of(process, tid)
        found = [[frame.get(key) for key in ("function", "file", "line")]
                 for frame in report.frames(stack, "python")]
        if at_crash and FRAMES_AT_A_CRASH <= len(found) < len(expected):
            assert stack.get("cut") or process.get("remarks"), "frames were lost silently"
            expected = expected[:len(found)]
        assert found == expected, process.get("remarks")


def assert_matches_all_tasks(process, workdir):
    """Each group has as many tasks as tasks.py wrote down with those functions and lines."""
    recorded = json.loads((workdir / "tasks.json").read_text())
    groups = [group for group in process["tasks"] if "exception" not in group]
    assert sum(group["count"] for group in groups) == len(recorded)
    for group in groups:
        chain = [[frame["function"].rpartition(".")[2], frame["line"]]
                 for frame in group["coroutines"]["frames"]]
        assert all([name, chain] in recorded for name in group["names"])

    by_name = {name: group for group in groups for name in group["names"]}
    assert sorted(name for group in groups if group.get("is_deadlocked")
                  for name in group["names"]) == ["ab", "ba", "twice"]
    assert [group["names"] for group in process["tasks"] if "exception" in group] in (
        [], [["failed"]])
    assert (by_name["dc"]["lock_holder"], by_name["late"]["lock_holder"]) == ("cd", "holder")
    assert by_name["joiner"]["awaited_task"] == "stream"


def locals_of(mlmon, pid, function):
    process = json.loads(mlmon("dump", "--locals", "--json", pid, check=True).stdout)
    [frame] = [frame for frame in report.frames(report.stack_of(process, pid), "python")
               if frame["function"] == function]
    return {variable["name"]: variable["value"] for variable in frame["locals"]}
