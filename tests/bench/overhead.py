"""What a job pays for being watched."""
import contextlib
import os
import subprocess
import time

import figures
import stage
from harness import bed

ROUNDS = 40
TRIES = 5
TIME_TO_SETTLE = 0.3


@contextlib.contextmanager
def bpftrace():
    ours = ("curtask->nsproxy->pid_ns_for_children->ns.inum == "
            f"{os.stat('/proc/self/ns/pid').st_ino}")
    tracer = stage.start("bpftrace", "-B", "line", "-e", f"""
        tracepoint:syscalls:sys_enter_futex /{ours}/ {{ @since[tid] = nsecs }}
        tracepoint:syscalls:sys_exit_futex /@since[tid]/ {{ delete(@since[tid]) }}
        interval:ms:100 /!@said/ {{ @said = 1; print("READY") }}""", stderr=subprocess.DEVNULL)
    try:
        yield stage.wait_for_line(tracer, "READY")
    finally:
        stage.end(tracer)


def loop(name, count):
    """On one CPU, or where the scheduler happens to put a thread would drown all else."""
    return lambda: min(float(stage.run("taskset", "1", stage.PROGRAMS / "timed_loop", name, count))
                       for _ in range(TRIES))


def measure():
    stage.need("ML_PYTHON", "bpftrace")
    if not os.path.ismount("/sys/kernel/tracing"):
        subprocess.run(["mount", "-t", "tracefs", "tracefs", "/sys/kernel/tracing"], check=True)
    training = stage.start_ready(bed.ML_PYTHON, stage.BENCH / "training.py")
    workloads = [
        ("System call", "ns", 1.01, loop("syscall", 200_000)),
        ("Futex hand-off", "µs", 1.01, loop("futex", 10_000)),
        ("PyTorch training step", "ms", 1.01, lambda: min(stage.ask(training) for _ in range(3))),
        ("`import torch`", "s", 1.01,
         lambda: stage.seconds_of(bed.ML_PYTHON, "-c", "import os, torch; os._exit(0)")),
        ("Fork and exec", "µs", 1.03, loop("exec", 100)),
    ]

    def under(monitor):
        def run_all():
            with monitor():
                time.sleep(TIME_TO_SETTLE)
                return [workload() for *_, workload in workloads]
        return run_all

    under(contextlib.nullcontext)()
    results = figures.interleave(ROUNDS, {"none": under(contextlib.nullcontext),
                                          "mlmon": under(stage.daemon),
                                          "bpftrace": under(bpftrace)})
    for index, (name, unit, target, _) in enumerate(workloads):
        none, ours, theirs = ([each[index] for each in rounds] for rounds in results.values())
        slowdown = figures.ratios(ours, none)
        figures.row(name, figures.show(slowdown),
                    f"no monitor {figures.show(none, unit)}; "
                    f"bpftrace {figures.show(figures.ratios(theirs, none))}",
                    f"{target}×", figures.median(slowdown) <= target)
