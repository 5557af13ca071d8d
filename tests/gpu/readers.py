"""Tries `mlmon dump` on jobs that hang. That needs no namespaces, journald or pytest."""
import configparser
import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

from common import BUILD, FAILED, PASSED, SKIPPED, TESTS, last_line

SUPPORT = TESTS / "cases/support"
START_DEADLINE_S = 300
READ_DEADLINE_S = 30


def stacks(processes):
    return [stack.get("frames", []) for each in processes for stack in each.get("stacks", [])]


def groups(processes, rank):
    return [group for each in processes for group in each.get("groups", [])
            if group["rank"] == rank]


def has_python_frames(processes):
    return any(frame.get("function") == "read_loss"
               for stack in stacks(processes) for frame in stack)


def unwinds_through_the_driver(processes):
    return any(any("/libcuda.so" in frame.get("module", "") for frame in stack)
               and any("at::native::" in frame.get("function", "") for frame in stack)
               for stack in stacks(processes))


def names_the_gpu(processes):
    """The fake GPU has a device file, but no driver to ask for a UUID."""
    return any(gpu.get("uuid", "").startswith("GPU-") or "CUDA_PYTHON" not in os.environ
               for each in processes for gpu in each.get("identity", {}).get("gpus", []))


def shows_rank_0_behind(processes):
    counts = [[group["enqueued"] for group in groups(processes, rank) if "completed" in group]
              for rank in (0, 1)]
    return all(counts) and counts[0][0] + 1 == counts[1][0]


def has_recorded_callers(processes):
    return any(collective.get("caller", "").startswith("gather_weights")
               for group in groups(processes, 1) for collective in group.get("collectives", []))


def has_launch_counts(processes):
    return all(f"all_reduce {count}" in [group.get("launches") for group in groups(processes, rank)]
               for rank, count in ((0, 6), (1, 5)))


# What `dump --python`, which needs no BPF, must show. The others are tried on it too.
WITHOUT_BPF = (has_python_frames, shows_rank_0_behind)
# By the case whose job they read.
CHECKS = {
    "hang-gpu-call": {
        "Python frames": has_python_frames,
        "native frames through the driver": unwinds_through_the_driver,
        "the GPU of a process": names_the_gpu,
    },
    "hang-gpu-side-thread": {
        "PyTorch's counters": shows_rank_0_behind,
        "the flight recorder": has_recorded_callers,
    },
    "hang-nccl-without-groups": {"NCCL's counters": has_launch_counts},
}


class Unreadable(Exception):
    pass


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def pids_of(job):
    """Itself and its children, since torchrun gives each rank a session of its own."""
    pids = [job.pid]
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            if int(stat.read_bytes().rpartition(b")")[2].split()[1]) == job.pid:
                pids.append(int(stat.parent.name))
    return pids


def end(job):
    for pid in pids_of(job):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    job.wait()


@contextlib.contextmanager
def hung_job(name):
    case = configparser.ConfigParser(interpolation=None)
    case.read(TESTS / "cases" / name / "case.ini")
    # Inside an allocation, everything in it would count as this job.
    env = {key: value for key, value in os.environ.items() if not key.startswith("SLURM_")}
    env.update(SUPPORT=SUPPORT, PYTHONPATH=SUPPORT, PYTHONUNBUFFERED="1",
               PYTHONDONTWRITEBYTECODE="1", TORCH_FR_BUFFER_SIZE="2000",
               MASTER_PORT=str(free_port()))
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(TESTS / "cases" / name, folder, dirs_exist_ok=True)
        log = Path(folder, "log")
        with log.open("wb") as output:
            job = subprocess.Popen(["bash", "-c", case["job"]["run"]], cwd=folder, env=env,
                                   stdin=subprocess.DEVNULL, stdout=output, stderr=output,
                                   start_new_session=True)
        try:
            deadline = time.monotonic() + START_DEADLINE_S
            while "READY" not in (text := log.read_text(errors="replace")):
                if job.poll() is not None or time.monotonic() > deadline:
                    print(text)
                    raise Unreadable(f"{name} did not get to its hang: {last_line(text)}")
                time.sleep(0.2)
            yield job
        finally:
            if job.poll() is None:
                end(job)


def dump(*arguments):
    result = subprocess.run([BUILD / "mlmon", "dump", "--json", *map(str, arguments)],
                            capture_output=True, text=True)
    if result.returncode:
        raise Unreadable(last_line(result.stderr))
    return json.loads(result.stdout)


def read(job):
    """Returns its processes, and why the whole dump was refused if it was."""
    try:
        return dump("--job", job.pid)["processes"], None
    except Unreadable as refusal:
        if dump_works():
            raise
        return [dump("--python", pid) for pid in pids_of(job)], str(refusal)


def dump_works():
    """Tells a machine that refuses every whole dump from a fault with one job."""
    with contextlib.suppress(Unreadable):
        return bool(dump(os.getpid()))
    return False


def judge(check, processes, refusal, saved_as):
    if check(processes):
        return PASSED, ""
    if refusal and check not in WITHOUT_BPF:
        return SKIPPED, f"`dump --python` does not show it, and the whole dump fails: {refusal}"
    return FAILED, f"it is not in the dump; see {saved_as} in the build folder"


def try_case(name, checks):
    """The ranks reach their waits a little after READY, so it looks until all is there."""
    saved = BUILD / f"{name}.json"
    with hung_job(name) as job:
        deadline = time.monotonic() + READ_DEADLINE_S
        while True:
            processes, refusal = read(job)
            saved.write_text(json.dumps(processes, indent=1))
            verdicts = [judge(check, processes, refusal, saved.name) for check in checks]
            if all(result != FAILED for result, _ in verdicts) or time.monotonic() > deadline:
                return verdicts


def try_all():
    for name, checks in CHECKS.items():
        print(f"Reading the job of {name}", flush=True)
        try:
            verdicts = try_case(name, checks.values())
        except Unreadable as reason:
            verdicts = [(FAILED, str(reason))] * len(checks)
        for title, verdict in zip(checks, verdicts):
            yield f"`dump`: {title}", *verdict
