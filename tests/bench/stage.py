"""The processes that a benchmark starts, and what they cost."""
import contextlib
import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

from harness import bed

BENCH = bed.TESTS / "bench"
PROGRAMS = bed.BUILD / "tests/programs"
ENVIRONMENT = {**os.environ, "PYTHONUNBUFFERED": "1", "PYTHONDONTWRITEBYTECODE": "",
               "DEBUGINFOD_URLS": "", "KMP_BLOCKTIME": "0"}

_started = []


class Lack(Exception):
    """Why a part cannot be measured here."""


def need(*needs):
    for lack in filter(None, map(bed.lack_of, needs)):
        raise Lack(lack)


@contextlib.contextmanager
def scene():
    """A folder to work in and an empty journal. All that was started ends with it."""
    subprocess.run(["journalctl", "--quiet", "--rotate", "--vacuum-size=1"], check=True)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        shutil.copy(PROGRAMS / "libstops.so", folder)
        try:
            yield
        finally:
            while _started:
                end(_started[-1])


def start(*argv, **options):
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "env": ENVIRONMENT, **options}
    _started.append(subprocess.Popen([str(word) for word in argv], text=True, bufsize=1, **options))
    return _started[-1]


def wait_for_line(process, text):
    for line in process.stdout:
        if text in line:
            return process
    raise RuntimeError(f"{process.args} ended before it said {text}")


def start_ready(*argv, **options):
    return wait_for_line(start(*argv, **options), "READY")


def ask(process):
    """Sends a line, and returns the number that comes back."""
    process.stdin.write("\n")
    return float(process.stdout.readline())


def end(process):
    process.terminate()
    process.communicate()
    _started.remove(process)


def run(*argv):
    return subprocess.run([str(word) for word in argv], check=True, capture_output=True, text=True,
                          env=ENVIRONMENT).stdout


def numbers(*argv):
    return [float(word) for word in run(*argv).split()]


def seconds_of(*argv, saying=""):
    """How long a command takes. It must succeed, and print `saying`."""
    with tempfile.TemporaryFile() as output:
        begin = time.perf_counter()
        subprocess.run([str(word) for word in argv], check=True, stdout=output,
                       stderr=subprocess.STDOUT, env=ENVIRONMENT)
        seconds = time.perf_counter() - begin
        output.seek(0)
        assert saying.encode() in output.read(), f"{argv} did not say {saying}"
    return seconds


@contextlib.contextmanager
def daemon(*arguments, **variables):
    address = f"mlmon-bench-{time.monotonic_ns()}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notices:
        notices.bind(f"\0{address}")
        notices.settimeout(60)
        process = start(bed.MLMON, "daemon", *arguments,
                        env={**ENVIRONMENT, **variables, "NOTIFY_SOCKET": f"@{address}"})
        notices.recv(4096)
    try:
        yield process
    finally:
        end(process)


def wait_for_entry(match, pause):
    """Looks seldom, so as not to slow what it waits for."""
    for _ in range(100):
        time.sleep(pause)
        for line in run("journalctl", "--quiet", "--all", "--output=json", match).splitlines():
            return json.loads(line)
    raise RuntimeError(f"no incident came with {match}")


def wait_for_incident(pid, pause=0.5):
    return wait_for_entry(f"MLMON_PID={pid}", pause)


def family(pid):
    """A process, and all its descendants that have not been waited for."""
    children = [int(child) for listing in Path(f"/proc/{pid}/task").glob("*/children")
                for child in listing.read_text().split()]
    return [pid, *(member for child in children for member in family(child))]


def own_cpu_seconds(pid):
    """With its ended threads, and the children that it has waited for."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    process_clock = ~pid << 3 | 2
    return (time.clock_gettime(process_clock)
            + (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK"))


def over_family(measure, pid):
    """The sum over a process and its descendants. It is taken again if one came or went."""
    for _ in range(100):
        with contextlib.suppress(OSError):
            members = family(pid)
            total = sum(map(measure, members))
            if family(pid) == members:
                return total
    raise RuntimeError(f"process {pid} has ended, or its children keep changing")


def cpu_seconds(pid):
    """With its children, whether they have ended or stay, as samplers do."""
    return over_family(own_cpu_seconds, pid)


def cpu_share(pids, seconds):
    before = sum(map(cpu_seconds, pids))
    time.sleep(seconds)
    return (sum(map(cpu_seconds, pids)) - before) / seconds


def grow_threads(pools, total, per_process=100):
    """Adds idle jobs to `pools` until they have this many threads."""
    in_use = int(Path("/proc/loadavg").read_text().split()[3].partition("/")[2])
    room = int(Path("/proc/sys/kernel/pid_max").read_text()) - in_use - 2000
    if total - len(pools) * per_process > room:
        raise Lack(f"kernel.pid_max leaves no room for {total:,} threads")
    while len(pools) * per_process < total:
        pools.append(start_ready(PROGRAMS / "big_pool", per_process))
