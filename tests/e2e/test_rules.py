"""An operator's rules file takes verdicts away and adds its own."""
from harness import bed
from harness.waiting import wait_until

RULES = """
[patient-flush]
verdict = idle
under = job.py:flush

[license-wait]
verdict = never-idle
under = job.py:check_license
why = the license thread never answers
next = restart the license server.
"""

JOB = """
import ctypes, sys, threading

def wait():
    print("READY", flush=True)
    threading.Event().wait()

def flush():
    wait()

def close():
    wait()

def check_license():
    wait()

if sys.argv[1] == "license":
    check_license()
handler = ctypes.CFUNCTYPE(None)(flush if sys.argv[1] == "flush" else close)
libc = ctypes.CDLL(None)
libc.on_exit(handler, None)
libc.exit(0)
"""


def start(argument, start_daemon, jobs, workdir):
    (workdir / "site.rules").write_text(RULES)
    (workdir / "job.py").write_text(JOB)
    daemon = start_daemon("--rules", str(workdir / "site.rules"))
    job = jobs.start(bed.PYTHON, "job.py", argument)
    wait_until(lambda: "READY" in job.output, "the job to start")
    return daemon, job


def test_rule_silences_only_what_it_names(start_daemon, journal, jobs, workdir):
    daemon, _ = start("flush", start_daemon, jobs, workdir)
    unnamed = jobs.start(bed.PYTHON, "job.py", "close")

    assert journal.wait_for("hang", unnamed.pid)["MLMON_CAUSE"] == "exit-stuck"
    daemon.settle()
    assert [int(incident["MLMON_PID"]) for incident in journal.incidents()] == [unnamed.pid]


def test_rule_adds_a_verdict(start_daemon, journal, jobs, workdir):
    _, job = start("license", start_daemon, jobs, workdir)

    incident = journal.wait_for("hang", job.pid)
    assert (incident["MLMON_CAUSE"], incident["MLMON_CONFIDENCE"]) == ("license-wait", "likely")
    assert "the license thread never answers" in incident.message
    assert "restart the license server." in incident.message
