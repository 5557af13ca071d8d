"""usage: healthy.py SECONDS [PROGRAM...]

Runs healthy programs that wait for so long. Fails on an alarm, on a note that one is slow, or on
more than one note in ten.
"""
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
from roster import PAUSED, PROGRAMS

# The wait that goes with the default hang-after. Any other scales that setting.
FULL_WAIT_S = 480
DEFAULT_HANG_AFTER_S = 60
# For a start or an end on a crowded machine.
PATIENCE_S = 180
# Each program has a user of its own, which names it in an incident of any of its processes.
USERS = {program.name: 20_000 + number for number, program in enumerate(PROGRAMS)}


def poll(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.2)


class Node:
    def __init__(self, wait):
        self.folder = Path(tempfile.mkdtemp(prefix=""))
        self.folder.chmod(0o755)
        self.jobs = Jobs(self.folder)
        self.running = {}
        self._wait = wait
        # The checkout may lie in a home that other users cannot enter.
        (self.folder / "sources").mkdir()
        self.jobs.run("mount", "--bind", "-r", bed.TESTS.parent, "sources", check=True)
        self._extend("/etc/hosts", [f"127.0.0.1 {os.uname().nodename}"])
        self._extend("/etc/passwd", [f"{name}:x:{uid}:{uid}::{self.folder / name}:/bin/sh"
                                     for name, uid in USERS.items()])

    def _extend(self, path, lines):
        """The mount is seen only inside the sandbox."""
        copy = self.folder / Path(path).name
        copy.write_text("\n".join([*Path(path).read_text().splitlines(), *lines, ""]))
        self.jobs.run("mount", "--bind", copy, path, check=True)

    def start(self, program):
        """Returns when it is ready, so that no two starts compete."""
        uid, home = USERS[program.name], self.folder / program.name
        home.mkdir()
        os.chown(home, uid, uid)
        env = {"HOME": home, "TMPDIR": home, "USER": program.name, "LOGNAME": program.name,
               "WAIT_SECONDS": str(self._wait), "GLOO_SOCKET_IFNAME": "lo", "no_proxy": "*",
               "PYTHONPATH": self.folder / "sources/tests/soak/work"}
        if program.is_batch:
            env["SLURM_JOB_ID"] = str(uid)
        job = self.jobs.start("nice", "-n5", *program.command, uid=uid, cwd=home, env=env)
        self.running[program.name] = job
        poll(lambda: program.ready in job.output or not job.is_running)

    def pause_some(self):
        """Returns the names of those that do no more work afterwards."""
        def without_new_round():
            return [name for name, job in paused.items()
                    if job.output.count("ROUND DONE") <= before[name]]

        def signal_all(number):
            for job in paused.values():
                if job.is_running:
                    os.killpg(job.pid, number)

        paused = {name: job for name, job in self.running.items() if name in PAUSED}
        time.sleep(0.1 * self._wait)
        signal_all(signal.SIGSTOP)
        time.sleep(0.8 * self._wait)
        before = {name: job.output.count("ROUND DONE") for name, job in paused.items()}
        signal_all(signal.SIGCONT)
        time.sleep(0.1 * self._wait)
        poll(lambda: not without_new_round())
        return without_new_round()


def fault_of(program, job):
    if program.ready not in job.output:
        return "never became ready"
    if job.is_running:
        return None if program.is_service else "did not finish"
    if program.is_service or job.wait():
        return f"ended with status {job.wait()}"
    return None


def print_incidents(incidents):
    programs = {str(USERS[program.name]): program for program in PROGRAMS}
    for incident in incidents:
        program = programs.get(incident.fields.get("MLMON_UID"))
        name = program.name + " (batch)" * program.is_batch if program else "no program"
        print(f"\n{'ALARM' if incident.is_alarm else 'Note'} for {name}:",
              *incident.message.splitlines()[:5], sep="\n    ")


def start_daemon(node, journal, wait):
    hang_after = max(1, round(DEFAULT_HANG_AFTER_S * wait / FULL_WAIT_S))
    env = {}
    if folder := os.environ.get("MLMON_RECORD"):
        os.makedirs(folder, exist_ok=True)
        env["MLMON_RECORD"] = os.path.abspath(folder)
    return Daemon(node.jobs, Programs(node.folder, node.jobs), journal, env=env,
                  settings=[] if wait == FULL_WAIT_S else ["--hang-after", f"{hang_after}s"])


def main(wait, programs):
    if not bed.IN_SANDBOX:
        sys.exit("start this with: sudo make soak-healthy")
    for lack in filter(None, map(bed.lack_of, ["ML_PYTHON", *bed.PYTHONS])):
        sys.exit(lack)
    node, journal = Node(wait), Journal()
    daemon = start_daemon(node, journal, wait)
    begin = time.monotonic()
    for program in programs:
        node.start(program)
    print(f"{len(programs)} programs, {sum(program.is_batch for program in programs)} of them "
          f"batch jobs, have started in {time.monotonic() - begin:.0f} s.")

    faults = dict.fromkeys(node.pause_some(), "did no work after its pause")
    poll(lambda: not any(node.running[program.name].is_running
                         for program in programs if not program.is_service))
    # Silence means nothing unless the daemon would still have seen a hang.
    daemon.settle()
    daemon.stop()

    for program in programs:
        job = node.running[program.name]
        if fault := fault_of(program, job) or faults.get(program.name):
            faults[program.name] = fault
            print(f"\n{program.name} {fault}:\n{job.output[-2000:]}")
    # An entry that closes an alarm is no note of its own.
    incidents = [each for each in journal.incidents() if each.kind not in ("recovered", "ended")]
    print_incidents(incidents)
    alarms = sum(incident.is_alarm for incident in incidents)
    notes, allowed = len(incidents) - alarms, len(programs) // 10
    print(f"\nAlarms: {alarms}. Notes: {notes}, of {allowed} allowed.")
    failures = [f"{name} {fault}" for name, fault in faults.items()]
    if alarms:
        failures.append("healthy work raised an alarm")
    if any(incident.kind == "slow" for incident in incidents):
        failures.append("healthy work was called slow")
    if notes > allowed:
        failures.append("there were too many notes")
    if failures:
        sys.exit("FAILED: " + "; ".join(failures))


if __name__ == "__main__":
    if len(sys.argv) < 2 or not sys.argv[1].isdigit():
        sys.exit(__doc__)
    names = sys.argv[2:] or USERS
    if unknown := [name for name in names if name not in USERS]:
        sys.exit(f"there is no program '{unknown[0]}': choose from {', '.join(USERS)}")
    main(int(sys.argv[1]), [program for program in PROGRAMS if program.name in names])
