"""`mlmon trace` shows the stack at each call of a function."""
import json
import os
import signal
from pathlib import Path

import pytest

from harness import bed
from harness.waiting import wait_until

AS_NOBODY = {"SUDO_UID": str(bed.NOBODY), "SUDO_GID": str(bed.NOBODY)}


@pytest.fixture
def load(programs):
    """The start of a command line that loads the traced library."""
    return [programs("load"), "open", programs("libtraced.so")]


@pytest.fixture
def trace(mlmon):
    def run(*arguments, **options):
        result = mlmon("trace", "--json", *arguments, **options)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stderr.splitlines()[-1])

    return run


def functions(folded):
    return [frame.get("function") for frame in folded["stack"]["frames"]]


def counts(report):
    return {functions(folded)[0]: folded["count"] for folded in report["stacks"]}


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]


def children_of(pid):
    lines = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")]
    return [int(child) for line in lines for child in line.split()]


@pytest.mark.core
@pytest.mark.brief
def test_call_from_a_constructor_has_native_and_python_frames(trace, programs):
    script = f"import ctypes\ndef start():\n ctypes.CDLL('{programs('libtraced.so')}')\nstart()"

    [call] = trace("store::warm_up", "--", bed.PYTHON, "-c", script, env=AS_NOBODY)["stacks"]

    assert functions(call)[:2] == ["store::warm_up()", "on_load()"]
    assert {"dlopen", "start", "<module>"} <= set(functions(call))


def test_overloads_are_traced_and_equal_stacks_folded(mlmon, load):
    result = mlmon("trace", "store::put", "--", *load, "call", "fill", "fail")

    assert (result.returncode, result.stdout) == (1, "loaded\n")
    assert result.stderr.count("Stack ") == 2
    assert "6 calls of store::put (2 functions probed)" in result.stderr
    assert "5  stack 1: store::put from fill" in result.stderr


@pytest.mark.parametrize("name, expected", [
    ("store::*", {"store::warm_up()": 1, "store::put(int)": 5, "store::put(char const*)": 1}),
    ("store::put(int)", {"store::put(int)": 5}),
    ("_ZN5store3putEi", {"store::put(int)": 5}),
])
def test_ways_to_name_a_function(name, expected, trace, load):
    assert counts(trace(name, "--", *load, "call", "fill")) == expected


def test_inlined_frames_and_lines(trace, programs):
    source = (bed.TESTS / "programs/libtraced.cc").read_text()
    library = programs.compile("liblines.so", source, "-g", "-fno-optimize-sibling-calls",
                               language="c++")

    report = trace("store::put(char const*)", "--", programs("load"), "open", library,
                   "call", "fill")

    caller = report["stacks"][0]["stack"]["frames"][1]
    assert caller["inlined"] and caller["function"].startswith("put_name")
    assert 'put("name")' in source.splitlines()[caller["line"] - 1]


def test_descendants_are_traced_after_exec_and_after_fork(trace, load):
    command = " ".join(map(str, load)) + " call fill_in_child"

    report = trace("store::put", "--", "sh", "-c", f"{command}; {command}; true")

    assert counts(report) == {"store::put(int)": 2}


def test_count_ends_the_trace_but_not_the_command(mlmon, load):
    result = mlmon("trace", "--count", "3", "store::put", "--", *load, "call", "fill", "crash")

    assert "3 calls of store::put" in result.stderr
    assert result.returncode == 128 + signal.SIGSEGV


def test_every_call_of_a_flood_is_accounted_for(trace, load):
    report = trace("store::put", "--", *load, "call", "flood")

    assert report["calls"] == 20000
    assert report["stacks"][0]["count"] + report["calls_over_rate"] + report["calls_lost"] == 20000


def test_matches_past_the_limit_are_counted(trace, programs):
    source = "".join(f"int step_{i}(void) {{ return {i}; }}\n" for i in range(70))
    program = programs.compile("steps", source + "int main(void) { return 0; }", "-static")

    report = trace("step_[0-9]*", "--", program)

    assert (len(report["matches"]), report["matches_left_out"]) == (64, 6)


def test_unknown_name_gets_close_ones(mlmon, load):
    result = mlmon("trace", "store::warmup", "--", *load)

    assert "No function matched store::warmup" in result.stderr
    assert "Close names:\n  store::warm_up\n" in result.stderr


def test_running_process_is_traced_and_a_bystander_is_not(jobs, load):
    job, bystander = (jobs.start(*load, "wait", "call", "fill").ready() for _ in range(2))
    tracer = jobs.start(bed.MLMON, "trace", "store::put", "-p", job.pid)
    tracer.wait_for_output("tracing 2 functions")

    assert bystander.proceed().wait() == 0
    assert job.proceed().wait() == 0

    assert tracer.wait() == 0
    assert "6 calls of store::put" in tracer.output


def test_trace_of_its_own_shell_leaves_mlmon_out(jobs):
    shell = jobs.start("sh", "-c", '"$0" trace sd_event_run -p $$; exit', bed.MLMON)

    shell.wait_for_output("Ctrl-C")
    assert "nothing matches yet" in shell.output


@pytest.mark.parametrize("ending", [signal.SIGALRM, signal.SIGKILL])
def test_held_command_goes_on_when_mlmon_dies(ending, jobs, programs):
    tracer = jobs.start(bed.MLMON, "trace", "store::put", "--", programs("load"), "wait",
                        "open", programs("libtraced.so")).ready()
    [command] = [pid for pid in children_of(tracer.pid)
                 if Path(f"/proc/{pid}/comm").read_text() == "load\n"]
    tracer.signal(signal.SIGSTOP)
    wait_until(lambda: state_of(tracer.pid) == "T", "mlmon to stop")
    tracer.proceed()
    wait_until(lambda: state_of(command) == "T", "the command to be held")

    os.kill(tracer.pid, ending)
    os.kill(tracer.pid, signal.SIGCONT)

    assert tracer.wait() == -ending
    wait_until(lambda: "loaded" in tracer.output, "the command to go on")


@pytest.mark.parametrize("arguments", [[], ["f"], ["f", "true"], ["f", "-p", "1", "--", "true"],
                                       ["--count", "0", "f", "--", "true"]])
def test_bad_usage(arguments, mlmon):
    result = mlmon("trace", *arguments)

    assert (result.returncode, result.stderr.count("\n")) == (2, 1)


@pytest.mark.needs("ML_PYTHON")
def test_pytorch_operator(trace):
    script = "import torch; t = torch.ones(2, 2); torch.mm(t, t)"

    [call] = trace("at::_ops::mm::call", "--", bed.ML_PYTHON, "-c", script)["stacks"]

    assert call["count"] == 1
    assert functions(call)[0].startswith("at::_ops::mm::call(")
    assert "<module>" in functions(call)
