"""usage: soak.py MINUTES. Fails unless what the daemon holds stays flat under process churn."""
import os
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import churn
import gauges
from harness.daemon import Daemon
from harness.jobs import Jobs
from harness.journal import Journal
from harness.programs import Programs

CPU_SHARE = 0.1
ROUND_S = 5  # long enough for a hang to be reported
REST_S = 1  # for the daemon to let go
ROWS = 10
WARM_UP_ROUNDS = 30  # the list of recent incidents has filled by then
ROWS_COMPARED = 2
EXPECTED_KINDS = {"hang", "recovered", "crash", "kill", "load-failure"}


class Soak:
    def __init__(self, workdir):
        self._workdir = workdir
        self._jobs = Jobs(workdir)
        self._programs = Programs(workdir, self._jobs)
        self.journal = Journal()
        self.daemon = Daemon(self._jobs, self._programs, self.journal,
                             ["--metrics-file", workdir / "metrics", "--on-incident", "true"])
        self.started_at = time.monotonic()
        self._cpu_at_start = self._cpu_seconds()
        self.rounds = 0
        self.rounds_with_new_probes = 0

    def run_until(self, deadline):
        """Returns the lowest reading of each gauge: a leak lifts that, and a busy moment cannot."""
        readings = [self._run_round()]
        while time.monotonic() < deadline:
            readings.append(self._run_round())
        return {name: min(reading[name] for reading in readings) for name in gauges.SLACK}

    def _run_round(self):
        pid = self.daemon.job.pid
        this_round = churn.Round(self.rounds, self._workdir, self._jobs, self._programs)
        paid_at = self.started_at + (self._cpu_seconds() - self._cpu_at_start) / CPU_SHARE
        time.sleep(max(ROUND_S, paid_at - time.monotonic()))
        probes_in_use = gauges.probes(pid)
        this_round.end()
        time.sleep(REST_S)
        assert self.daemon.job.is_running, f"the daemon died:\n{self.daemon.job.output}"
        self.rounds += 1
        self.rounds_with_new_probes += probes_in_use > gauges.probes(pid)
        return gauges.read(pid)

    def _cpu_seconds(self):
        return gauges.cpu_seconds(os.getpid()) + gauges.cpu_seconds(self.daemon.job.pid)


def print_row(cells):
    print(" ".join(f"{cell:>{max(len(name), 6)}}"
                   for name, cell in zip(["minute", "rounds", *gauges.SLACK], cells)))


def growth_in(rows):
    if len(rows) < 2 * ROWS_COMPARED:
        yield f"too little time was left after the {WARM_UP_ROUNDS} rounds of warm-up"
        return
    early, late = rows[:ROWS_COMPARED], rows[-ROWS_COMPARED:]
    for name, slack in gauges.SLACK.items():
        before, after = (min(row[name] for row in part) for part in (early, late))
        if slack is not None and after > before + slack:
            yield f"{name} grew from {before} to {after}"


def main(minutes):
    workdir = Path(tempfile.mkdtemp())
    workdir.chmod(0o755)
    soak = Soak(workdir)
    rows = []
    print_row(["minute", "rounds", *gauges.SLACK])
    for number in range(1, ROWS + 1):
        is_warm = soak.rounds >= WARM_UP_ROUNDS
        row = soak.run_until(soak.started_at + 60 * minutes * number / ROWS)
        print_row([f"{(time.monotonic() - soak.started_at) / 60:.1f}", soak.rounds, *row.values()])
        if is_warm:
            rows.append(row)
    soak.daemon.stop()

    kinds = Counter(incident.kind for incident in soak.journal.incidents())
    print("Incidents:", ", ".join(f"{count} {kind}" for kind, count in kinds.most_common()))
    print(f"Probes came and went in {soak.rounds_with_new_probes} of {soak.rounds} rounds.")
    failures = [*growth_in(rows),
                *(f"the churn gave no {kind} incident" for kind in EXPECTED_KINDS - kinds.keys())]
    if not soak.rounds_with_new_probes:
        failures.append("the churn made no probe come and go")
    if failures:
        sys.exit("FAILED: " + "; ".join(failures))
    print("Flat.")


if __name__ == "__main__":
    try:
        duration = float(sys.argv[1])
    except (IndexError, ValueError):
        sys.exit(__doc__)
    main(duration)
