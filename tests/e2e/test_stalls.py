"""When a stall is reported and as what, which job it belongs to, and how its alarm is closed."""
import json
import os
import signal

import pytest

from harness import bed
from harness.daemon import UNANSWERED_REQUEST
from harness.waiting import wait_until

LOST_LOCK = """
import threading
lock = threading.Lock()
lock.acquire()
print("READY")
lock.acquire()
"""
POLL_TWICE = """
import os, time
def wait_for_index():
    while not os.path.exists("index"):
        time.sleep(0.1)
def wait_for_shard():
    while not os.path.exists("shard"):
        time.sleep(0.1)
wait_for_index()
open("job.log", "w").write("found the index")
wait_for_shard()
"""
ANSWER_AT_A_SIGNAL = """
import signal, socket
server = socket.create_server(("127.0.0.1", 0))
client = socket.create_connection(server.getsockname())
store, _ = server.accept()
signal.signal(signal.SIGUSR1, lambda *_: store.send(b"!"))
while client.send(b"?"):
    client.recv(1)
    sum(range(10 ** 8))
"""
ORPHAN_A_POOL = """
import concurrent.futures, os
pool = concurrent.futures.ProcessPoolExecutor(3)
list(pool.map(abs, range(9)))
os._exit(0)
"""
POLL_OR_SUBSCRIBE = """
import os, socket, subprocess, sys, time
if "RANK" not in os.environ:
    for rank in [subprocess.Popen(sys.orig_argv, env={**os.environ, "RANK": n}) for n in "01"]:
        rank.wait()
while os.environ["RANK"] == "0":
    time.sleep(0.1)
server = socket.create_server(("127.0.0.1", 0))
socket.create_connection(server.getsockname()).recv(1)
"""
BATCH_JOB = {"SLURM_JOB_ID": "7"}


def python(jobs, code, **options):
    return jobs.start(bed.PYTHON, "-c", code, **options)


@pytest.mark.core
@pytest.mark.parametrize("variables, priority", [(BATCH_JOB, "4"), ({}, "5")])
def test_a_reply_that_is_owed_waits_for_stall_after(start_daemon, journal, jobs, variables,
                                                    priority):
    start_daemon("--stall-after", "4")
    job = python(jobs, UNANSWERED_REQUEST, env=variables)

    incident = journal.wait_for("hang", job.pid)
    assert (incident["MLMON_CAUSE"], incident["PRIORITY"]) == ("socket-wait", priority)
    assert incident.report["duration_ms"] >= 4000
    assert "evidence" not in incident["MLMON_REPORT"]


def test_with_stall_after_off_only_a_known_cause_is_an_alarm(start_daemon, journal, jobs, programs):
    start_daemon("--stall-after", "OFF")
    stalled = [python(jobs, UNANSWERED_REQUEST), python(jobs, LOST_LOCK)]
    deadlocked = jobs.start(programs("deadlock"), "mutex")

    notes = [journal.wait_for("hang", job.pid) for job in stalled]
    assert [(note["MLMON_CAUSE"], note.is_alarm) for note in notes] == [
        ("socket-wait", False), ("lock-wait", False)]
    assert journal.wait_for("hang", deadlocked.pid).is_alarm


def test_progress_rearms_a_note(start_daemon, journal, jobs, workdir):
    start_daemon("--stall-after", "2s")
    job = python(jobs, POLL_TWICE)
    assert "wait_for_index" in journal.wait_for("hang", job.pid).message

    (workdir / "index").touch()
    wait_until(lambda: len(journal.incidents("hang")) == 2, "the second note")
    assert "wait_for_shard" in journal.incidents("hang")[1].message


def test_a_wait_that_ended_before_raises_the_bar(start_daemon, journal, jobs):
    start_daemon("--stall-after", "2s")
    job = python(jobs, ANSWER_AT_A_SIGNAL, env=BATCH_JOB)
    first = journal.wait_for("hang", job.pid)
    job.signal(signal.SIGUSR1)
    assert journal.wait_for("recovered")["MLMON_HANG_ID"] == first["MLMON_ID"]

    wait_until(lambda: len(journal.alarms()) == 2, "the second alarm")
    assert journal.alarms()[1].report["duration_ms"] >= 2 * first.report["duration_ms"]


@pytest.mark.parametrize("prelude, words", [
    ("", "died of SIGTERM, sent by "),
    ("import signal, sys; signal.signal(15, lambda *_: sys.exit(0))",
     "exited with status 0 after a SIGTERM, sent by "),
    ("import signal\ndef tidy_up(*_):\n    while True: open('last.ckpt', 'wb').write(bytes(1))\n"
     "signal.signal(15, tidy_up)", "moved only after a SIGTERM, sent by "),
])
def test_an_alarm_is_closed_by_whoever_ends_the_job(daemon, journal, jobs, prelude, words):
    job = python(jobs, prelude + LOST_LOCK)
    hang = journal.wait_for("hang", job.pid)
    job.signal(signal.SIGTERM)

    ended = journal.wait_for("ended", job.pid)
    assert (ended["MLMON_HANG_ID"], ended.is_alarm) == (hang["MLMON_ID"], False)
    assert words in ended.report["why"]
    assert f"(pid {os.getpid()}, uid 0)" in ended.report["why"]
    assert journal.incidents("recovered") == []


def test_a_job_that_ends_between_two_daemons_is_closed_by_the_second(start_daemon, journal, jobs):
    first = start_daemon()
    job = python(jobs, LOST_LOCK)
    hang = journal.wait_for("hang", job.pid)
    first.job.signal(signal.SIGTERM)
    first.job.wait()
    job.signal(signal.SIGKILL)
    job.wait()

    start_daemon()
    ended = journal.wait_for("ended", job.pid)
    assert ended["MLMON_HANG_ID"] == hang["MLMON_ID"]
    assert "while mlmon was not running" in ended.message


def test_jobs_of_one_shell_are_judged_apart(daemon, journal, jobs, mlmon):
    script = 'sleep 999 & kill -STOP $!; "$0" -c "$1" & "$0" -c "$1"; wait'
    jobs.start("bash", "-c", script, bed.PYTHON, LOST_LOCK)

    wait_until(lambda: len(journal.alarms()) == 2, "an alarm for each")
    first, second = journal.alarms()
    assert first["MLMON_JOB_ID"] != second["MLMON_JOB_ID"]
    assert [len(alarm.report["processes"]) for alarm in (first, second)] == [1, 1]
    listed = json.loads(mlmon("list", "--json", "--job", first["MLMON_JOB_ID"]).stdout)
    assert [row["id"] for row in listed] == [first["MLMON_ID"]]


def test_an_ignored_holder_is_not_read(start_daemon, journal, jobs, workdir):
    (workdir / "mlmon.conf").write_text("ignore-command = flock\nstall-after = 2s\n")
    start_daemon("--config", workdir / "mlmon.conf")
    jobs.start("flock", "cache.lock", "sh", "-c", "echo READY; sleep 999").ready()
    job = python(jobs, "import fcntl; lock = open('cache.lock'); fcntl.flock(lock, fcntl.LOCK_EX)")

    note = journal.wait_for("hang", job.pid)
    assert note["MLMON_CAUSE"] == "file-lock"
    assert [process["pid"] for process in note.report["processes"]] == [job.pid]


def test_an_abort_after_a_recovery_is_an_alarm(start_daemon, journal, jobs):
    start_daemon("--stall-after", "2s")
    rank = python(jobs, ANSWER_AT_A_SIGNAL, env={"RANK": "0", "WORLD_SIZE": "2"})
    journal.wait_for("hang", rank.pid)
    rank.signal(signal.SIGUSR1)
    journal.wait_for("recovered", rank.pid)
    rank.signal(signal.SIGABRT)

    crash = journal.wait_for("crash", rank.pid)
    assert crash.is_alarm and "MLMON_FOLLOWS_ID" not in crash.fields


def test_a_note_hides_no_other_of_its_job(start_daemon, journal, jobs):
    start_daemon("--stall-after", "2s")
    python(jobs, POLL_OR_SUBSCRIBE)

    wait_until(lambda: {note["MLMON_CAUSE"] for note in journal.incidents("hang")} == {
        "poll-loop", "socket-wait"}, "both notes")
    assert len(journal.incidents("hang")) == 2


def test_the_idle_workers_of_a_dead_parent_page_nobody(daemon, journal, jobs):
    python(jobs, ORPHAN_A_POOL)

    daemon.settle_past_stall_after()
    assert journal.incidents() == []


@pytest.mark.needs("watchpoints")
def test_a_stop_is_no_recovery(start_daemon, journal, jobs):
    daemon = start_daemon("--stall-after", "2s")
    job = jobs.start(bed.BUILD / "tests/fake-gpu/endless_kernel", env=BATCH_JOB)
    journal.wait_for_alarm()

    for number in (signal.SIGSTOP, signal.SIGCONT):
        job.signal(number)
        daemon.settle()
    assert [incident.kind for incident in journal.incidents()] == ["hang"]
