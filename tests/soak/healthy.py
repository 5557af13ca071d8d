"""usage: healthy.py MINUTES. Fails if real work, stopped once on its way, raises an alarm."""
import os
import signal
import sys
import tempfile
import time
from pathlib import Path

from harness import bed
from harness.daemon import Daemon
from harness.jobs import Jobs
from harness.journal import Journal
from harness.programs import Programs

HANG_AFTER = "3s"
STOP_S = 20
WORK = Path(__file__).resolve().parent / "work"


def count_rounds(work):
    return {name: job.output.count("ROUND DONE") for name, job in work.items()}


def signal_all(work, number):
    for job in work.values():
        os.killpg(job.pid, number)


def main(minutes):
    if lack := bed.lack_of("ML_PYTHON"):
        sys.exit(lack)
    workdir = Path(tempfile.mkdtemp())
    workdir.chmod(0o755)
    jobs, journal = Jobs(workdir), Journal()
    daemon = Daemon(jobs, Programs(workdir, jobs), journal, ["--hang-after", HANG_AFTER])
    work = {"PyTorch": jobs.start(bed.ML_PYTHON, WORK / "train.py"),
            "LightGBM": jobs.start(bed.ML_PYTHON, WORK / "boost.py"),
            "make": jobs.start(WORK / "build", bed.TESTS.parent)}

    time.sleep(30 * minutes)
    signal_all(work, signal.SIGSTOP)
    before = count_rounds(work)
    time.sleep(STOP_S)
    signal_all(work, signal.SIGCONT)
    time.sleep(30 * minutes)
    # Silence means nothing unless the daemon would still have seen a hang.
    daemon.settle()
    daemon.stop()

    failures = []
    for name, total in count_rounds(work).items():
        print(f"{name}: {before[name]} rounds before the stop, {total - before[name]} after it")
        if not (work[name].is_running and 0 < before[name] < total):
            failures.append(f"{name} did not keep working:\n{work[name].output[-2000:]}")
    incidents, alarms = journal.incidents(), journal.alarms()
    for incident in incidents:
        print("", *incident.message.splitlines()[:5], sep="\n")
    print(f"\nAlarms: {len(alarms)}. Notes: {len(incidents) - len(alarms)}.")
    if alarms:
        failures.append("healthy work raised an alarm")
    if failures:
        sys.exit("FAILED: " + "; ".join(failures))


if __name__ == "__main__":
    try:
        duration = float(sys.argv[1])
    except (IndexError, ValueError):
        sys.exit(__doc__)
    main(duration)
