"""Tries `mlmon dump` on jobs that hang. That needs no BPF, namespaces, journald or pytest."""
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

from common import BUILD, FAILED, PASSED, TESTS, last_line

SUPPORT = TESTS / "cases/support"
START_DEADLINE_S = 300
READ_DEADLINE_S = 30


def stacks(ranks):
    return [stack.get("frames", []) for rank in ranks.values() for stack in rank.get("stacks", [])]


def groups(ranks, rank):
    return ranks.get(rank, {}).get("groups", [])


def has_python_frames(ranks):
    return any(frame.get("function") == "read_loss" for stack in stacks(ranks) for frame in stack)


def unwinds_through_the_driver(ranks):
    return any(any("/libcuda.so" in frame.get("module", "") for frame in stack)
               and any("at::native::" in frame.get("function", "") for frame in stack)
               for stack in stacks(ranks))


def names_the_gpu(ranks):
    """The fake GPU has a device file, but no driver to ask for a UUID."""
    return any(gpu.get("uuid", "").startswith("GPU-") or "CUDA_PYTHON" not in os.environ
               for rank in ranks.values() for gpu in rank["identity"].get("gpus", []))


def shows_rank_1_behind(ranks):
    counts = [[group["enqueued"] for group in groups(ranks, rank) if "enqueued" in group]
              for rank in "01"]
    return all(counts) and counts[0][0] == counts[1][0] + 1


def has_recorded_callers(ranks):
    return any(collective.get("is_recorded") and collective.get("caller")
               for group in groups(ranks, "0") for collective in group.get("collectives", []))


def has_launch_counts(ranks):
    return all(any(group.get("launches") == f"all_reduce {count}" for group in groups(ranks, rank))
               for rank, count in (("0", 6), ("1", 5)))


# By the case whose job they read.
CHECKS = {
    "hang-gpu-call": {
        "Python frames": has_python_frames,
        "native frames through the driver": unwinds_through_the_driver,
        "the GPU of a process": names_the_gpu,
    },
    "hang-nccl-rank-blocked": {
        "PyTorch's counters": shows_rank_1_behind,
        "the flight recorder": has_recorded_callers,
    },
    "hang-nccl-without-groups": {"NCCL's counters": has_launch_counts},
}


class Unreadable(Exception):
    pass


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def end(job):
    """torchrun gives each rank a session of its own."""
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            if int(stat.read_bytes().rpartition(b")")[2].split()[1]) == job.pid:
                os.kill(int(stat.parent.name), signal.SIGKILL)
    job.kill()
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


def dump(job):
    """The job's processes, by rank. One without a rank is under None."""
    result = subprocess.run([BUILD / "mlmon", "dump", "--job", "--json", str(job.pid)],
                            capture_output=True, text=True)
    if result.returncode:
        raise Unreadable(last_line(result.stderr))
    return {process["identity"].get("rank"): process
            for process in json.loads(result.stdout)["processes"]}


def find_unmet(name, checks):
    """The ranks reach their waits a little after READY, so it looks until all is there."""
    with hung_job(name) as job:
        deadline = time.monotonic() + READ_DEADLINE_S
        while True:
            ranks = dump(job)
            unmet = [title for title, check in checks.items() if not check(ranks)]
            if not unmet or time.monotonic() > deadline:
                break
    if unmet:
        (BUILD / f"{name}.json").write_text(json.dumps(list(ranks.values()), indent=1))
    return dict.fromkeys(unmet, f"it is not in the dump; see {name}.json in the build folder")


def try_all():
    for name, checks in CHECKS.items():
        print(f"Reading the job of {name}", flush=True)
        try:
            unmet = find_unmet(name, checks)
        except Unreadable as reason:
            unmet = dict.fromkeys(checks, str(reason))
        for title in checks:
            yield f"`dump`: {title}", FAILED if title in unmet else PASSED, unmet.get(title, "")
