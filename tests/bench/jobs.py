"""What the daemon and its workers use at the default settings, on a node of mostly idle jobs."""
import figures
import idle
import stage
from harness import bed

DEFAULT_HANG_AFTER = 60
# A job is looked at several times before its usual waits are known.
WINDOWS = {"minutes 2 to 4": 180, "minutes 5 to 13": 540}
TARGET = 0.005
# Each client asks a server of its own, so the servers start first.
MIX = {"server": 12, "client": 10, "consumer": 10, "poller": 8, "sleeper": 8, "pool": 8, "model": 4}


def start_jobs():
    kinds = [(kind, index) for kind, count in MIX.items() for index in range(count)]
    jobs = []
    for number, (kind, index) in enumerate(kinds):
        batch = {"SLURM_JOB_ID": str(1000 + number)} if number % 2 else {}
        jobs.append(stage.start_ready(bed.ML_PYTHON if kind == "model" else bed.PYTHON,
                                      stage.BENCH / "quiet_job.py", kind, index,
                                      env={**stage.ENVIRONMENT, **batch}, start_new_session=True))
    return jobs


def measure():
    stage.need("ML_PYTHON")
    jobs = start_jobs()
    with stage.daemon() as daemon:
        idle.wait_for_first_looks(daemon, DEFAULT_HANG_AFTER)
        at_first = stage.cpu_seconds(daemon.pid)
        shares = [stage.cpu_share([daemon.pid], seconds) for seconds in WINDOWS.values()]
        assert all(job.poll() is None for job in [daemon, *jobs]), "a process ended early"
    for window, share in zip(WINDOWS, shares):
        start = f", after {at_first:.1f} s to start and look" if share is shares[0] else ""
        figures.row(f"Share of a core, {len(jobs)} mostly idle jobs, in {window}",
                    figures.show([share], "%") + start, "", f"{TARGET:.1%}", share <= TARGET)
