"""What an uncaught Python exception leaves in the journal, and what leaves nothing."""
import os
import re
import pty
import signal

import pytest

from harness import bed
from harness.waiting import wait_until

STORM_SIZE = int(os.environ.get("EXCEPTION_STORM", 300))

# Children that are forked from one place, and raise at once.
STORM = """
import multiprocessing, os, sys
sys.stderr = open(os.devnull, "w")
for _ in range(int(sys.argv[1])):
    child = multiprocessing.Process(target=int, args=["x"])
    child.start()
    child.join()
"""

# More of them in all than can have probes at once, and long enough lived to get them.
MANY_WORKERS = """
import os, time
for epoch in range(8):
    for _ in range(110):
        if not os.fork():
            time.sleep(0.5)
            os._exit(0)
    for _ in range(110):
        os.wait()
"""

RANKS = """
import os, subprocess, sys
ranks = [subprocess.Popen([sys.executable, "-c", "print(flush=True); exec(input())"], text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          env={**os.environ, "RANK": rank, "WORLD_SIZE": "3"}) for rank in "012"]
for rank in ranks:
    rank.stdout.readline()
input("READY")
ranks[1].communicate("{}['label']")
ranks[0].communicate("raise RuntimeError('[gloo] Connection closed by peer')")
ranks[2].terminate()
ranks[2].wait()
raise RuntimeError("====\\nRanks failed:\\n  0 and 1")
"""

ADVICE = {
    "gpu-out-of-memory": "RuntimeError('CUDA out of memory. Tried to allocate 2.00 GiB')",
    "gpu-unusable": "RuntimeError('CUDA error: uncorrectable ECC error encountered')",
    "cuda-error": "RuntimeError('CUDA error: device-side assert triggered')",
    "collective-error": "RuntimeError('NCCL error in: NCCLUtils.hpp:275, unhandled system error')",
    "loader-worker-died": "RuntimeError('DataLoader worker (pid 7) is killed by signal: Killed.')",
    "disk-full": "open('/dev/full', 'wb', buffering=0).write(b'x')",
    "too-many-files": "SystemError() from OSError(24, 'Too many open files')",
    "import-failed": "ImportError('_C.so: undefined symbol: _ZN3c104cuda9SetDeviceEi')",
    "out-of-memory": "bytearray(1 << 60)",
    "python-exception": "lerning_rate",
}


def start_probed(daemon, jobs, *codes, **options):
    """Runs each piece of code in a job that the daemon has met."""
    started = [jobs.start(bed.PYTHON, "-c", f"input('READY')\n{code}", **options).ready()
               for code in codes]
    daemon.settle()
    return [job.proceed() for job in started]


def test_each_cause_has_its_advice_and_only_the_nodes_pages(daemon, journal, jobs):
    started = start_probed(daemon, jobs, *(f"raise {error}" for error in ADVICE.values()))

    incidents = [journal.wait_for("exception", job.pid) for job in started]
    assert [incident["MLMON_CAUSE"] for incident in incidents] == list(ADVICE)
    assert [alarm["MLMON_CAUSE"] for alarm in journal.alarms()] == ["gpu-unusable"]
    assert {incident["MESSAGE_ID"] for incident in incidents} == {
        "c4e8a1f6397b4d0e8b52f7a90d6c31e5"}


def test_a_second_interpreter_in_the_process_hides_nothing(daemon, journal, jobs):
    job = jobs.start(bed.PYTHON, "-c", "import ctypes, sysconfig\n"
                     "ctypes.CDLL(sysconfig.get_config_var('INSTSONAME'))\n"
                     "input('READY')\n{}['label']").ready()
    daemon.settle()

    assert "KeyError" in journal.wait_for("exception", job.proceed().pid).report["why"]


def test_a_quiet_job_outlasts_many_others(daemon, journal, jobs):
    job = jobs.start(bed.PYTHON, "-c", "input('READY')\n{}['label']").ready()
    daemon.settle()
    jobs.run(bed.PYTHON, "-c", MANY_WORKERS, check=True)

    assert "KeyError" in journal.wait_for("exception", job.proceed().pid).report["why"]


def test_what_ends_no_job_leaves_nothing(daemon, journal, jobs):
    keyboard, terminal = pty.openpty()
    prompt = jobs.start("sh", "-c", f'exec "$0" <{os.ttyname(terminal)}', bed.PYTHON)
    *ended, interrupted = start_probed(
        daemon, jobs, "raise SystemExit('no config')",
        "import threading; threading.Thread(target=int, args=['x']).start()",
        "import atexit, logging\n@atexit.register\ndef close():\n"
        "    try: 1 / 0\n    except Exception: logging.exception('at exit')",
        "import signal; signal.raise_signal(signal.SIGINT)")
    os.write(keyboard, b"1 / 0\nexit()\n")

    assert [job.wait() for job in (*ended, interrupted, prompt)] == [1, 0, 0, -signal.SIGINT, 0]
    assert "ZeroDivisionError" in prompt.output
    daemon.settle()
    assert journal.incidents() == []


def test_the_fingerprint_follows_the_place_and_not_the_message(daemon, journal, jobs):
    codes = ["def step(): raise ValueError(%d)\nstep()" % number for number in (1, 2)]
    started = [start_probed(daemon, jobs, code, env={"MLMON_JOB": str(job)})[0]
               for job, code in enumerate([*codes, codes[0].replace("step", "load")])]

    first, second, other = (journal.wait_for("exception", job.pid)["MLMON_FINGERPRINT"]
                            for job in started)
    assert first == second != other


def test_a_message_is_masked_cut_and_stays_text(daemon, journal, jobs):
    job, = start_probed(
        daemon, jobs, "def f(depth):\n    if depth: f(depth - 1)\n"
        "    raise OSError('s3://me:hunter2@b \\x1b[2J\\n' + 'x' * 10 ** 6)\nf(500)")

    incident = journal.wait_for("exception", job.pid)
    assert incident.report["why"] == "uncaught OSError: s3://me:***@b \\x1b[2J"
    assert 1000 < len("".join(incident.process["exceptions"][0]["lines"])) < 1100
    assert len(incident.process["stacks"][0]["frames"]) == 64
    assert incident.process["remarks"] == ["438 frames in the middle of a traceback are left out"]


@pytest.mark.parametrize("key, whys", [("exceptions", []),
                                       ("exception-messages", ["uncaught OSError"])])
def test_keys(start_daemon, journal, jobs, workdir, key, whys):
    (workdir / "mlmon.conf").write_text(f"{key} = no\n")
    daemon = start_daemon("--config", workdir / "mlmon.conf")
    start_probed(daemon, jobs, "raise OSError(28, 'No space left on device'.title())")[0].wait()

    daemon.settle()
    assert [incident.report["why"] for incident in journal.incidents()] == whys
    assert "No Space" not in journal.text()


def test_the_other_ranks_follow_the_first(daemon, journal, jobs):
    launcher = jobs.start(bed.PYTHON, "-c", RANKS).ready()
    daemon.settle()
    assert launcher.proceed().wait() == 1

    daemon.settle()
    first, second, last = journal.incidents()
    assert (first["MLMON_RANK"], first.report["why"]) == ("1", "uncaught KeyError: label")
    assert (second["MLMON_RANK"], second["MLMON_FOLLOWS_ID"]) == ("0", first["MLMON_ID"])
    assert last["MLMON_FOLLOWS_ID"] == first["MLMON_ID"]
    assert last.report["why"] == "uncaught RuntimeError: Ranks failed: 0 and 1"


def test_a_storm_is_a_few_entries_with_a_true_count(daemon, journal, jobs):
    job = jobs.start(bed.PYTHON, "-c", f"input('READY')\n{STORM}", STORM_SIZE).ready()
    daemon.settle()
    assert job.proceed().process.wait(600) == 0

    def count():
        return sum(each.report.get("repeats", 1) for each in journal.incidents("exception"))

    def unseen():
        return sum(map(int, re.findall(r"(\d+) jobs? exited with status 1 before",
                                       daemon.job.output + journal.text())))

    daemon.stop()
    wait_until(lambda: count() + unseen() >= STORM_SIZE, "all to be counted")
    print(f"{count()} reported, {unseen()} ended before their probes")
    assert count() + unseen() == STORM_SIZE and len(journal.incidents("exception")) <= 16
    assert journal.incidents("exception")[-1].report["merged"][-1].startswith("pid ")
