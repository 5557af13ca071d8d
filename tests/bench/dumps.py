"""Reading every stack of a hung process."""
import contextlib
import re
import shutil
import subprocess
import time
from pathlib import Path

import figures
import stage
from harness import bed

ROUNDS = 9


def commands(pid):
    return {"mlmon": [bed.MLMON, "dump", pid],
            "pystack": ["pystack", "remote", "--native-all", pid],
            "py-spy": ["py-spy", "dump", "--native", "--pid", pid],
            "gdb": ["gdb", "-nx", "-batch", "-p", pid, "-ex", "thread apply all bt"]}


def timers(pid, saying):
    return {name: lambda command=command: stage.seconds_of(*command, saying=saying)
            for name, command in commands(pid).items()}


def note_peaks(pid, peaks):
    with contextlib.suppress(OSError, TypeError):
        peaks[pid] = int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            note_peaks(int(child), peaks)


def observe(command, job_pid):
    """The peak memory of a tool's processes, added up, and how long it had the job stopped."""
    tool = stage.start(*command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    peaks, stopped, before = {}, 0, time.perf_counter()
    while tool.poll() is None:
        note_peaks(tool.pid, peaks)
        state = Path(f"/proc/{job_pid}/stat").read_text().rpartition(")")[2].split()[0]
        now = time.perf_counter()
        stopped, before = stopped + (now - before) * (state in "tT"), now
    return sum(peaks.values()) << 10, stopped


def compare(measure, results, unit, target, shares):
    """The target is met if mlmon needs at most that share of what each named peer needs."""
    ours, peers = results["mlmon"], {name: results[name] for name in list(results)[1:]}
    figures.row(measure, figures.show(ours, unit), figures.show_each(peers, unit), target,
                all(figures.median(ours) <= share * figures.median(results[name])
                    for name, share in shares.items()))


def compare_python_frames(name, pid, saying):
    results = figures.interleave(5 * ROUNDS, {
        "mlmon": lambda: stage.seconds_of(bed.MLMON, "dump", "--python", pid, saying=saying),
        "py-spy": lambda: stage.seconds_of("py-spy", "dump", "--pid", pid, saying=saying)})
    compare(f"`dump --python` of {name}, no service", results, "ms", "py-spy", {"py-spy": 1})


def measure_pytorch():
    job = stage.start_ready(bed.ML_PYTHON, bed.TESTS / "e2e/python_jobs/stuck_backward.py")
    tools = timers(job.pid, "announce_and_park")
    compare("`dump` of hung PyTorch, no service", figures.interleave(ROUNDS, tools), "ms",
            "0.15 of pystack; py-spy", {"pystack": 0.15, "py-spy": 1})
    compare_python_frames("PyTorch", job.pid, "train_step")

    seen = figures.interleave(3, {name: lambda command=command: observe(command, job.pid)
                                  for name, command in commands(job.pid).items()})
    peaks, stops = ({name: [each[i] for each in seen[name]] for name in seen} for i in (0, 1))
    compare("Its peak memory", peaks, "MiB", "half of pystack", {"pystack": 0.5})
    compare("Time for which the job is stopped", stops, "ms", "none", {"gdb": 0})

    with stage.daemon():
        tools["mlmon"]()
        again = figures.interleave(ROUNDS, {name: tools[name] for name in ["mlmon", "pystack"]})
    compare("`dump` again, through the service", again, "ms", "a tenth of pystack",
            {"pystack": 0.1})
    stage.end(job)


def time_openmp_hang(threads):
    stage.ENVIRONMENT["POOL_THREADS"] = str(threads - 80)
    job = stage.start_ready(bed.PYTHON, "job.py")
    time.sleep(1)
    assert len(list(Path(f"/proc/{job.pid}/task").iterdir())) == threads
    tools = timers(job.pid, "UpdateScore")
    results = figures.interleave(ROUNDS if threads < 1000 else 3, tools)
    if threads < 1000:
        compare_python_frames("an OpenMP hang", job.pid, "call_hook")
    stage.end(job)
    return results


def measure():
    stage.need("ML_PYTHON", "pystack", "py-spy", "gdb")
    measure_pytorch()

    shutil.copy(bed.TESTS / "cases/hang-openmp-barrier/job.py", ".")
    shutil.copy(bed.BUILD / "tests/cases/hang-openmp-barrier/libbooster.so", ".")
    few, many = time_openmp_hang(158), time_openmp_hang(1580)
    ours_few, ours_many = few.pop("mlmon"), many.pop("mlmon")
    figures.row("`dump` of an OpenMP hang, 158 threads", figures.show(ours_few, "ms"),
                figures.show_each(few, "ms"), "twice py-spy",
                figures.median(ours_few) <= 2 * figures.median(few["py-spy"]))
    figures.row("The same with 1,580", figures.show(ours_many, "ms"), figures.show_each(many, "ms"),
                "ten times that", figures.median(ours_many) <= 10 * figures.median(ours_few))
