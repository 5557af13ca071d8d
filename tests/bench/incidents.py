"""How soon an incident is logged, and what a dying process pays for it."""
import time

import figures
import stage
from harness import bed

ROUNDS = 5
DEATHS = 15
GDB = ["gdb", "-nx", "-batch"]
BACKTRACE = ["-ex", "thread apply all bt"]
CRASHING = [bed.ML_PYTHON, stage.BENCH / "crashing.py"]
MANY_MAPPINGS = """
import ctypes, mmap
held = [mmap.mmap(-1, 4096, mmap.MAP_PRIVATE, 1 + 2 * (i % 2)) for i in range(20000)]
input()
ctypes.string_at(0)
"""


def logged_at(pid, saying):
    entry = stage.wait_for_incident(pid)
    assert saying in entry["MLMON_REPORT"]
    return int(entry["__REALTIME_TIMESTAMP"]) / 1e6


def until_logged():
    with stage.daemon():
        job = stage.start_ready(*CRASHING)
        crashed_at = stage.ask(job)
        return logged_at(job.pid, "Engine::execute") - crashed_at


def until_gdb_has_attached():
    job = stage.start_ready(*CRASHING, "hold")
    stage.ask(job)
    seconds = stage.seconds_of(*GDB, "-p", job.pid, *BACKTRACE, saying="Engine::execute")
    stage.end(job)
    return seconds


def measure_report_of_crash():
    ours, gdb = figures.interleave(ROUNDS, {"mlmon": until_logged,
                                            "gdb": until_gdb_has_attached}).values()
    figures.row("From PyTorch's SIGSEGV to the journal entry", figures.show(ours, "ms"),
                f"gdb attaching at the crash {figures.show(gdb, 'ms')}", "1 s; a tenth of gdb",
                figures.median(ours) <= min(1, figures.median(gdb) / 10))


def time_to_die():
    job = stage.start_ready(stage.PROGRAMS / "big_pool", 158)
    time.sleep(0.1)
    crashed_at = stage.ask(job)
    job.wait()
    return time.monotonic() - crashed_at


def time_to_die_watched():
    with stage.daemon():
        return time_to_die()


def measure_death():
    ours, none = figures.interleave(DEATHS, {"mlmon": time_to_die_watched,
                                             "none": time_to_die}).values()
    added = [watched - alone for watched, alone in zip(ours, none)]
    figures.row("Time added to a death, 158 threads", figures.show(added, "ms"),
                f"no monitor {figures.show(none, 'ms')} in all", "10 ms",
                figures.median(added) < 0.01)


def measure_interrupts_off():
    watch = stage.start_ready(bed.BUILD / "tests/bench/stopwatch")
    crashes = {"158 threads": [stage.PROGRAMS / "big_pool", 158], "PyTorch": CRASHING,
               "a stack overflow": [stage.PROGRAMS / "ways_to_die", "recurse"],
               "20,000 mappings": [bed.PYTHON, "-c", MANY_MAPPINGS]}

    def longest(command):
        job = stage.start(*command)
        time.sleep(0.2)
        job.communicate("\n")
        assert job.returncode == -11, f"{command} did not crash"
        return stage.ask(watch)

    with stage.daemon():
        stage.ask(watch)
        results = figures.interleave(ROUNDS, {name: lambda command=command: longest(command)
                                              for name, command in crashes.items()})
    stage.end(watch)
    for name, samples in results.items():
        figures.row(f"Longest stretch with interrupts off, {name}", figures.show(samples, "ms"), "",
                    "1 ms", figures.median(samples) < 0.001)


def measure_alarm():
    delays = []
    with stage.daemon():
        for index in range(ROUNDS):
            time.sleep(index * 0.4)  # so that cycles begin all over the scan's interval
            began_at = time.time()
            job = stage.start(stage.PROGRAMS / "deadlock", "mutex")
            delays.append(logged_at(job.pid, "lock-cycle") - began_at)
            stage.end(job)
    figures.row("From a lock cycle to its alarm", figures.show(delays, "s"),
                "PyTorch's watchdog waits 600 s", "10 s", max(delays) < 10)


def measure():
    stage.need("ML_PYTHON", "gdb")
    measure_report_of_crash()
    measure_death()
    measure_interrupts_off()
    measure_alarm()
