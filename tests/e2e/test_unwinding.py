"""mlmon's stacks, frame by frame against those of eu-stack and gdb."""
import json
import re
from pathlib import Path

import pytest

from harness import bed, report
from harness.waiting import wait_until

EU_STACK_FRAME = re.compile(r"#\d+ +0x(\w+).* - (\S+)\n +\[(\w+)\]@0x(\w+)")
SYS_READ, SYS_FUTEX = "0", "202"
ET_EXEC = 2

PARKED_PYTHON = """
import os, threading
def nest(depth):
    list(map(nest, [depth - 1])) if depth else threading.Event().wait()
threading.Thread(target=nest, args=(100,), daemon=True).start()
print("READY")
os.read(0, 1)
"""

TORCH_CRASH = """
import ctypes, torch
torch.frombuffer((ctypes.c_float * 256).from_address(4096), dtype=torch.float32).sum()
"""

PRINT_FRAMES_IN_GDB = """
frame = gdb.newest_frame()
while frame:
    if frame.type() not in (gdb.INLINE_FRAME, gdb.TAILCALL_FRAME):
        print("FRAME", frame.pc())
    frame = frame.older()
"""


def is_parked(pid):
    calls = [path.read_text().split()[0] for path in Path(f"/proc/{pid}/task").glob("*/syscall")]
    return calls.count(SYS_READ) == 1 and calls.count(SYS_FUTEX) == len(calls) - 1


def address_in_file(pc, module, load_address):
    with open(module, "rb") as elf:
        return pc if elf.read(17)[16] == ET_EXEC else pc - load_address


def eu_stack(jobs, pid):
    """Maps each tid to its frames, as (build id, address in the file)."""
    output = jobs.run("eu-stack", "-p", pid, "-n", 0, "--module", "--build-id", check=True).stdout
    return {int(thread.partition(":")[0]):
            [(build_id, address_in_file(int(pc, 16), module, int(load_address, 16)))
             for pc, module, build_id, load_address in EU_STACK_FRAME.findall(thread)]
            for thread in output.split("\nTID ")[1:]}


def real_frames(stack):
    return [(frame.get("build_id"), int(frame["offset"], 16))
            for frame in report.frames(stack) if not frame.get("inlined")]


@pytest.mark.parametrize("language", [pytest.param("c", marks=pytest.mark.core), "python"])
def test_dump_matches_eu_stack(language, jobs, mlmon, programs):
    argv = [programs("parked")] if language == "c" else [bed.PYTHON, "-c", PARKED_PYTHON]
    job = jobs.start(*argv).ready()
    wait_until(lambda: is_parked(job.pid), "all threads to wait")

    process = json.loads(mlmon("dump", job.pid, "--json", check=True).stdout)

    stacks = {thread["tid"]: real_frames(report.stack_of(process, thread["tid"]))
              for thread in process["threads"]}
    assert stacks == eu_stack(jobs, job.pid)
    assert max(map(len, stacks.values())) > 50
    assert [stack["cut"] for stack in process["stacks"] if "cut" in stack] == []


def test_dump_as_text_leaves_the_process_unharmed(jobs, mlmon, programs):
    job = jobs.start(programs("parked")).ready()
    wait_until(lambda: is_parked(job.pid), "all threads to wait")

    text = mlmon("dump", job.pid, check=True).stdout

    for function in ("main", "in_signal_handler", "in_libc_callback", "in_variable_frames"):
        assert function in text
    assert job.proceed().wait() == 0


@pytest.mark.needs("ML_PYTHON", "gdb")
def test_crash_in_pytorch_matches_gdb(start_daemon, journal, jobs, workdir):
    argv, env = [bed.ML_PYTHON, "-c", TORCH_CRASH], {"OMP_NUM_THREADS": "1"}
    (workdir / "frames.py").write_text(PRINT_FRAMES_IN_GDB)
    output = jobs.run("gdb", "-nx", "-batch", "-ex", "set backtrace past-main",
                      "-ex", "run", "-x", "frames.py", "--args", *argv, env=env, check=True).stdout
    start_daemon()
    job = jobs.start(*argv, env=env)

    stack = journal.wait_for("crash", job.pid).crashed_stack

    # These are two runs, and the place within its page is what ASLR leaves of an address.
    expected = [int(pc) % 4096 for pc in re.findall(r"^FRAME (\d+)", output, re.MULTILINE)]
    assert [address % 4096 for _, address in real_frames(stack)] == expected
    assert "libtorch_cpu" in report.frames(stack)[0]["module"]
