"""On a hung PyTorch process, a dump has every frame that pystack finds, in the same order."""
import os
import re

import pytest

from harness import bed, pythons, report

THREAD = re.compile(r"(?m)^Traceback for thread (\d+) ")
FRAME = re.compile(r'(?m)^    \((C|Python)\) File "(.*)", line (\d+), in (.*?)'
                   r"(?: \(inlined\))?(?: \((/[^()]*)\))?$")


def python_key(function, file, line):
    return function.rpartition(".")[2], file, int(line)


def native_key(function, module):
    """The tools differ in how they spell clones and signatures, and in which alias they choose."""
    module = os.path.basename(module)
    if module.startswith("libc.so"):
        return (module,)
    name = re.split(r"[(<.@]", function.replace("(anonymous namespace)", ""))[0]
    return module, re.split(r"[ :]", name.strip())[-1]


def pystack_frames(text):
    """By tid, innermost first."""
    _, *parts = THREAD.split(text)
    return {int(tid): [python_key(function, file, line) if language == "Python"
                       else native_key(function, module)
                       for language, file, line, function, module in reversed(FRAME.findall(body))]
            for tid, body in zip(parts[::2], parts[1::2])}


def mlmon_frames(stack):
    return [python_key(frame["function"], frame["file"], frame["line"])
            if frame["language"] == "python"
            else native_key(frame.get("function", ""), frame.get("module", ""))
            for frame in stack["frames"] if frame["language"] != "kernel"]


def missing_from(ours, theirs):
    missing = []
    for frame in theirs:
        if frame in ours:
            ours = ours[ours.index(frame) + 1:]
        else:
            missing.append(frame)
    return missing


@pytest.mark.needs("ML_PYTHON", "pystack")
def test_dump_has_every_frame_of_pystack(jobs, mlmon, programs, workdir):
    pythons.install_jobs(workdir, programs)
    job = jobs.start(bed.ML_PYTHON, "stuck_backward.py", env={"KMP_BLOCKTIME": "0"}).ready()

    process = pythons.dump(mlmon, job.pid)
    theirs = pystack_frames(
        jobs.run("pystack", "remote", "--no-color", "--native-all", job.pid, check=True).stdout)

    assert sorted(theirs) == sorted(thread["tid"] for thread in process["threads"])
    assert "train_step" in [frame[0] for frame in theirs[job.pid]]
    for tid, frames in theirs.items():
        ours = mlmon_frames(report.stack_of(process, tid))
        print(f"thread {tid}: pystack has {len(frames)} frames and mlmon {len(ours)}")
        # Which frames of the eval loop itself stand before or after a Python frame is a choice.
        for is_python in (True, False):
            kind = [frame for frame in frames if (len(frame) == 3) == is_python]
            assert missing_from(ours, kind) == []
