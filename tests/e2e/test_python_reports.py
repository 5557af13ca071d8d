"""What a report makes of Python frames: their place, the Look: line, the GIL, the fingerprint."""
import re
import textwrap

import pytest

from harness import bed, pythons, report
from harness.waiting import wait_until

PRELUDE = 'import ctypes; stops = ctypes.CDLL("./libstops.so")'


@pytest.fixture
def start(jobs, programs, workdir):
    """Runs source as a script. The prelude takes the place of its empty first line."""
    def start(source, *arguments, name="train.py"):
        programs("libstops.so")
        (workdir / name).write_text(PRELUDE + textwrap.dedent(source), encoding="utf-8")
        return jobs.start(bed.PYTHON, name, *arguments, env={"LC_ALL": "C.UTF-8"})

    return start


@pytest.fixture
def crash_of(daemon, journal, jobs, start):
    pythons.introduce(bed.PYTHON, daemon, jobs)
    return lambda *script, **options: journal.wait_for("crash", start(*script, **options).pid)


def test_frames_interleave_through_callbacks(start, crash_of, mlmon):
    source = """
        import sys
        def leaf(): getattr(stops, sys.argv[1])()
        def hook(): leaf()
        def key(item): stops.call_back(ctypes.CFUNCTYPE(None)(hook))
        def step(): sorted([1], key=key)
        def fit(): stops.call_back(ctypes.CFUNCTYPE(None)(step))
        fit()
        """
    job = start(source, "announce_and_park").ready()
    stacks = {"announce_and_park": report.stack_of(pythons.dump(mlmon, job.pid), job.pid),
              "crash_now": crash_of(source, "crash_now").crashed_stack}

    for innermost, stack in stacks.items():
        expected = [innermost, "leaf", "hook", "call_back", "key", "step", "call_back", "fit",
                    "<module>", "Py_RunMain"]
        names = [frame.get("function") for frame in stack["frames"]]
        assert [name for name in names if name in expected] == expected


def test_only_the_short_text_hides_plumbing(crash_of, mlmon, workdir):
    (workdir / "plugin.py").write_text(f"{PRELUDE}\nstops.crash_now()\n")
    incident = crash_of("\nimport plugin")

    short = mlmon("show", incident["MLMON_ID"], check=True).stdout
    full = mlmon("show", "--full", incident["MLMON_ID"], check=True).stdout
    for plumbing in ("_find_and_load", "PyEval_EvalCode"):
        assert plumbing not in incident.message + short
        assert plumbing in full and plumbing in incident["MLMON_REPORT"]
    for text in (incident.message, short, full):
        assert re.search(r"(?s)#\d+ +crash_now.*plugin\.py:2.*train\.py:2", text)


def test_look_leads_with_the_users_frame(crash_of, workdir):
    packages = workdir / "lib/python3/site-packages"
    packages.mkdir(parents=True)
    (packages / "framework.py").write_text(
        f"{PRELUDE}\nclass Tensor:\n    def __copy__(self): stops.crash_now()\n")
    incident = crash_of(f"""
        import copy, sys; sys.path.append("{packages}"); import framework
        def snapshot(): copy.copy(framework.Tensor())
        def fit(): snapshot()
        fit()
        """)

    assert "copy" in incident.functions("python")
    assert re.match(r"snapshot \(train\.py:3\) > .*\(libstops\.so\)", incident.report["look"])


def test_fingerprint_follows_the_python_caller(crash_of):
    source = """
        import sys
        def train(): stops.crash_now()
        def evaluate(): stops.crash_now()
        globals()[sys.argv[1]]()
        """
    first, other, again = [crash_of(source, caller)["MLMON_FINGERPRINT"]
                           for caller in ("train", "evaluate", "train")]

    assert first == again != other


def test_no_value_is_recorded(start, crash_of, mlmon):
    source = """
        import sys
        TOKEN = "hunter2-global"
        def log_in(password):
            "hunter2-docstring"
            session = password + "hunter2-local"
            getattr(stops, sys.argv[1])(session.encode())
        log_in("hunter2-argument")
        """
    job = start(source, "announce_and_park").ready()

    for text in (str(pythons.dump(mlmon, job.pid)), str(crash_of(source, "crash_now").fields)):
        assert "log_in" in text and "hunter2" not in text


def test_names_of_every_width(crash_of):
    """CPython keeps a string in 1, 2 or 4 bytes a character."""
    incident = crash_of("""
        def größe(): stops.crash_now()
        def 训练(): größe()
        def 𠮷(): 训练()
        𠮷()
        """, name="modèle🔥.py")

    assert incident.functions("python") == ["größe", "训练", "𠮷", "<module>"]
    assert all(frame["file"].endswith("modèle🔥.py") for frame in incident.frames("python"))
    assert "größe (modèle🔥.py:2)" in incident.message


def test_gil_holder_and_waiter(start, mlmon):
    job = start("""
        import threading
        threading.Thread(target=stops.park, name="idle").start()
        stops.wait_for_parked(1)
        threading.Thread(target=stops.wait_for_parked, args=[2], name="loader").start()
        ctypes.PyDLL("./libstops.so").announce_and_park()
        """).ready()

    def threads_once_it_waits():
        threads = {thread.get("python_name"): thread
                   for thread in pythons.dump(mlmon, job.pid)["threads"]}
        return threads["loader"].get("wait", {}).get("kind") == "gil" and threads

    threads = wait_until(threads_once_it_waits, "a wait for the GIL")
    assert [name for name, thread in threads.items() if thread.get("holds_gil")] == ["MainThread"]
    assert threads["loader"]["wait"]["holder_tid"] == job.pid
    assert threads["idle"]["wait"]["kind"] != "gil"
    text = mlmon("dump", job.pid, check=True).stdout
    assert "loader" in text and "GIL" in text


def test_released_gil_has_no_holder(start, mlmon):
    job = start("\nstops.announce_and_park()").ready()

    process = pythons.dump(mlmon, job.pid)
    assert report.functions(process, "python") == ["<module>"]
    assert not process["threads"][0].get("holds_gil")
