"""What a failed exit leaves in the journal, and what leaves nothing."""
import os
import signal
import subprocess
from pathlib import Path

import pytest

from harness import bed, pythons
from harness.programs_in_kernel import descriptors, runs_of, system_call_programs
from harness.waiting import wait_until

GIVES_UP = "import sys; print('loss is NaN', file=sys.stderr); print('bye', file=sys.stderr); "

# Rank 1 fails first, and is still on its way out when rank 0 has exited and the launcher ends it.
SLOW_CULPRIT = """
import os, subprocess, sys
def start(rank, code):
    return subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE,
                            stdout=subprocess.PIPE,
                            env={**os.environ, "RANK": rank, "WORLD_SIZE": "2"})
culprit = start("1", "import atexit; atexit.register(input, '\\\\n'); {}['label']")
culprit.stdout.readline()
start("0", "raise RuntimeError('[gloo] Connection closed by peer')").wait()
culprit.terminate()
culprit.wait()
sys.exit(1)
"""

HELPERS = """
import os, subprocess, sys
assert subprocess.run([sys.executable, "-c", "import sys; sys.exit('no nvcc')"]).returncode
assert subprocess.run(f"{sys.executable} -c 'exit(3)'; exit $?", shell=True).returncode
assert subprocess.run(["grep", "x", "absent"]).returncode
if not os.fork():
    sys.exit("no shard")
os.wait()
"""

MPI_PROGRAM = """
int MPI_Init(void *, void *), MPI_Comm_rank(void *, int *), MPI_Abort(void *, int);
int MPI_Barrier(void *);
extern char ompi_mpi_comm_world;
__attribute__((noipa)) int check_mesh(int rank)
{
    return rank == 1 && MPI_Abort(&ompi_mpi_comm_world, 7);
}
int main(void)
{
    int rank;
    MPI_Init(0, 0);
    MPI_Comm_rank(&ompi_mpi_comm_world, &rank);
    return check_mesh(rank) + MPI_Barrier(&ompi_mpi_comm_world);
}
"""

# As MPICH's does, it announces the abort and returns.
MPICH_STAND_IN = r"""
#include <stdio.h>
int MPI_Abort(int code) { return fprintf(stderr, "Abort(%d) on node 0: MPI_Abort\n", code) < 0; }
"""


@pytest.fixture(params=["fentry", "sys_enter"])
def daemon_by_entry(request, start_daemon):
    daemon = start_daemon(env={"MLMON_NO_FENTRY": "1"} if request.param == "sys_enter" else {})
    entries = set(system_call_programs(daemon.job.pid).values())
    if entries == {"sys_enter"} and request.param == "fentry":
        assert bed.IS_ARM64 or not bed.IN_GUEST, "Debian's kernels have fentry"
        pytest.skip("this kernel refuses fentry")
    assert entries == {request.param}
    return daemon


@pytest.mark.core
@pytest.mark.brief
def test_each_entry_sees_an_exit_its_words_and_its_loads(daemon_by_entry, journal, jobs):
    code = ("import ctypes, os, sys\ntry: ctypes.CDLL('libabsent.so')\nexcept OSError: pass\n"
            "os.writev(2, [b'loss is ', b'NaN\\n']); print('bye', file=sys.stderr); sys.exit(3)")
    jobs.run("sh", "-c", '"$0" -Sc "$1" 2>&1 | cat', bed.PYTHON, code)

    incident = journal.wait_for("exit")
    assert (incident["MLMON_EXIT_STATUS"], incident["MLMON_CAUSE"], incident.is_alarm) == (
        "3", "failed-exit", False)
    assert incident["MESSAGE_ID"] == "9e41b7d25c8a4f03a6d19b3e70c5f824"
    assert incident.process["stderr_tail"] == ["loss is NaN", "bye"]
    assert incident.process["failed_loads"][0]["library"] == "libabsent.so"


@pytest.mark.guest
@pytest.mark.brief
def test_with_fentry_no_other_call_runs_a_program(daemon, jobs):
    pid, calls = daemon.job.pid, 100_000
    programs = system_call_programs(pid)
    if "fentry" not in programs.values():
        pytest.skip("this kernel refuses fentry")
    job = jobs.start(bed.PYTHON, "-Sc",
                     "import os\nfor call in os.getppid, lambda: os.write(1, b''):"
                     f"\n input('READY')\n for _ in range({calls}): call()\n print('DONE', call)\n"
                     "input()").ready()
    Path("/proc/sys/kernel/bpf_stats_enabled").write_text("1")
    try:
        job.proceed().wait_for_output("getppid")
        unwatched = runs_of(pid, programs)
        job.proceed().wait_for_output("lambda")
        watched = runs_of(pid, programs) - unwatched
    finally:
        Path("/proc/sys/kernel/bpf_stats_enabled").write_text("0")

    print(f"{calls} calls of getppid: {unwatched} runs meanwhile; as many writes: {watched}")
    assert unwatched < calls / 10 and watched >= calls


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_what_a_wrapper_script_said_is_quoted(daemon, journal, jobs, shell):
    jobs.run(shell, "-c", 'echo starting; echo no data >&2; exec "$0" -Sc "raise SystemExit(3)"',
             bed.PYTHON)

    assert journal.wait_for("exit").process["stderr_tail"] == ["no data"]


def test_an_error_is_preferred_to_a_farewell(daemon, journal, jobs):
    job = jobs.start(bed.PYTHON, "-c", "import argparse, atexit, os\n"
                     "atexit.register(os.write, 2, b'Goodbye\\n')\n"
                     "argparse.ArgumentParser('train').parse_args()", "--local-rank=0")

    incident = journal.wait_for("exit", job.pid)
    assert incident["MLMON_CAUSE"] == "bad-arguments"
    assert incident.report["why"] == ('it exited with status 2, after printing "train: error: '
                                      'unrecognized arguments: --local-rank=0"')


def test_an_exit_in_a_library_has_every_stack(daemon, journal, jobs, programs):
    # The literal lies in a page that nothing has touched.
    library = programs.compile("libgiveup.so", """
        #include <stdlib.h>
        #include <unistd.h>
        static const struct { char room[1 << 20], words[16], more[1 << 20]; } cold = {
            .words = "no threads left\\n"};
        void give_up(void) { exit(write(2, cold.words, 16) > 0); }""")
    pythons.introduce(bed.PYTHON, daemon, jobs)
    job = jobs.start(bed.PYTHON, "-c", "import ctypes, sys, threading\n"
                     "ready = threading.Event()\n"
                     "def prefetch(): ready.set(); threading.Event().wait()\n"
                     "def step(): ctypes.CDLL(sys.argv[1]).give_up()\n"
                     "threading.Thread(target=prefetch).start(); ready.wait(); step()", library)

    incident = journal.wait_for("exit", job.pid)
    assert incident.report["why"] == 'it exited with status 1, after printing "no threads left"'
    assert incident.report["look"].startswith("step (<string>:4) > give_up")
    assert "prefetch" in incident.functions("python")


def test_a_native_job_is_known_from_its_first_moment(daemon, journal, jobs, programs):
    other = jobs.start(programs("load"), "fail")
    daemon.job.signal(signal.SIGSTOP)
    job = jobs.start(programs("job_load"), "fail")
    assert (other.wait(), job.wait()) == (1, 1)
    daemon.job.signal(signal.SIGCONT)

    assert journal.wait_for("exit", job.pid).report["why"] == "it exited with status 1"
    daemon.settle()
    assert len(journal.incidents()) == 1


@pytest.mark.parametrize("error", [
    "try: 1 / 0\nexcept Exception: traceback.print_exc()\ntime.sleep(3)",
    "try: 1 / 0\nexcept Exception: logging.warning('no metrics', exc_info=True)",
    "thread = threading.Thread(target=lambda: 1 / 0); thread.start(); thread.join()"],
    ids=["old", "warning", "thread"])
def test_a_traceback_that_the_job_got_over_is_no_cause(daemon, journal, jobs, workdir, error):
    (workdir / "train.py").write_text(f"import logging, sys, threading, time, traceback\n{error}\n"
                                      "sys.exit('ERROR: loss is NaN, see the WARNING')")
    for job in jobs.start(bed.PYTHON, "train.py"), jobs.start(bed.PYTHON, "-um", "train"):
        job.wait()
        daemon.settle()
    assert {incident.report["why"] for incident in journal.incidents()} == {
        'it exited with status 1, after printing "ERROR: loss is NaN, see the WARNING"'}


def test_a_traceback_that_was_pushed_out_is_remarked(daemon, journal, jobs):
    job = jobs.start(bed.PYTHON, "-c", "import atexit, os; atexit.register("
                     "lambda: [os.write(2, b'metric\\n') for _ in range(3000)]); 1 / 0")

    assert "had printed a traceback" in journal.wait_for("exit", job.pid).process["remarks"][0]


@pytest.mark.parametrize("handler, error, cause", [
    ("signal.SIG_IGN", "1 / 0", "python-exception"),
    ("lambda *_: None", "open('/dev/full', 'wb', 0).write(b'x')", "disk-full")])
def test_a_hang_up_hides_no_error_of_the_jobs_own(daemon, journal, jobs, handler, error, cause):
    job = jobs.start(bed.PYTHON, "-c", f"import signal; signal.signal(signal.SIGHUP, {handler})\n"
                     f"input('READY'); {error}").ready()
    job.signal(signal.SIGHUP)

    assert journal.wait_for("exception", job.proceed().pid)["MLMON_CAUSE"] == cause


def test_only_a_fault_of_the_node_pages(daemon, journal, jobs):
    job = jobs.start(bed.PYTHON, "-c", "exit('NVML: Driver/library version mismatch')")

    incident = journal.wait_for("exit", job.pid)
    assert (incident["MLMON_CAUSE"], incident.is_alarm) == ("gpu-unusable", True)


def test_different_reasons_are_not_merged(daemon, journal, jobs):
    reasons = [f"no {letter} was given" for letter in "abcdefghijkl"]
    for reason in reasons:
        jobs.start(bed.PYTHON, "-c", "import sys; sys.exit(sys.argv[1])", reason)

    wait_until(lambda: len(journal.incidents("exit")) == len(reasons), "each to have its entry")
    assert sorted(each.process["exit"]["reason"] for each in journal.incidents()) == reasons


def test_the_rank_that_failed_first_is_blamed_though_it_ends_last(daemon, journal, jobs):
    assert jobs.start(bed.PYTHON, "-c", SLOW_CULPRIT).wait() == 1

    last = journal.wait_for("exit")
    first, second = journal.incidents("exception")
    assert (first["MLMON_RANK"], first.report["why"]) == ("1", "uncaught KeyError: 'label'")
    assert second["MLMON_FOLLOWS_ID"] == last["MLMON_FOLLOWS_ID"] == first["MLMON_ID"]


@pytest.mark.needs("mpirun")
def test_mpi_abort_is_named_with_its_caller(daemon, journal, jobs, workdir):
    jobs.run("gcc", "-O2", "-xc", "-o", "solver", "-", "-l:libmpi.so.40", input=MPI_PROGRAM,
             check=True)
    jobs.run(bed.TESTS / "cases/support/mpi-run", 3, "./solver")

    incident = journal.wait_for("exit")
    assert (incident["MLMON_CAUSE"], incident["MLMON_RANK"]) == ("mpi-abort", "1")
    assert incident.report["why"] == "it called MPI_Abort in check_mesh (solver)"
    daemon.settle()
    assert [each for each in journal.incidents() if "follows_id" not in each.report][0].pid == (
        incident.pid)


def test_an_mpi_abort_that_returns(daemon, journal, jobs, programs):
    library = programs.compile("libmpi.so.12", MPICH_STAND_IN)
    pythons.introduce(bed.PYTHON, daemon, jobs)
    echo = jobs.start(bed.PYTHON, "-c", "import os; os.write(2, b'Abort(9) on node 0: passed on')")
    job = jobs.start(bed.PYTHON, "-c", "import ctypes, sys\n"
                     "def give_up(): ctypes.CDLL(sys.argv[1]).MPI_Abort(9)\n"
                     "give_up(); sys.exit(1)", library)

    incident = journal.wait_for("exit", job.pid)
    assert (incident["MLMON_EXIT_STATUS"], incident.report["why"]) == (
        "9", "it called MPI_Abort in give_up (<string>:2)")
    assert (echo.wait(), job.wait()) == (0, 1)
    daemon.settle()
    assert len(journal.incidents()) == 1


def test_what_ends_no_job_or_was_wanted_leaves_nothing(daemon, journal, jobs):
    with_helpers = jobs.start(bed.PYTHON, "-c", HELPERS)
    rank_with_helpers = jobs.start(bed.PYTHON, "-c", "input('READY')" + HELPERS,
                                   env={"RANK": "0", "WORLD_SIZE": "2"}).ready()
    interrupted = jobs.start(bed.PYTHON, "-c", "try: input('READY')\n"
                             "except KeyboardInterrupt: exit('interrupted')").ready()
    interrupted.signal(signal.SIGINT)
    piped = jobs.run("sh", "-c", '"$0" -c "while True: print(1)" | head -1', bed.PYTHON)
    daemon.settle()

    assert "BrokenPipeError" in piped.stderr
    assert [job.wait() for job in (with_helpers, rank_with_helpers.proceed(), interrupted)] == [
        0, 0, 1]
    daemon.settle()
    assert journal.incidents() == []


def test_a_hang_and_a_kill_quote_stderr_from_a_pipe(daemon, journal, jobs):
    reader, writer = os.pipe()
    lead = "import os, signal, threading; os.write(2, b'token=hunter2 at step 7\\n')\n"
    hung, handler = (subprocess.Popen([bed.PYTHON, "-c", lead + code], stderr=writer) for code in (
        "lock = threading.Lock(); lock.acquire(); lock.acquire()",
        "signal.signal(15, lambda *_: exit()); os.write(2, b'!'); signal.pause()"))
    while b"!" not in os.read(reader, 100):
        pass
    handler.terminate()

    for kind, job in ("hang", hung), ("kill", handler):
        assert journal.wait_for(kind, job.pid).process["stderr_tail"][0] == "token=*** at step 7"
    os.close(reader)
    os.close(writer)


@pytest.mark.parametrize("key, whys", [("exits", []), ("stderr", ["it exited with status 3"])])
def test_keys(start_daemon, journal, jobs, workdir, key, whys):
    (workdir / "mlmon.conf").write_text(f"{key} = no\n")
    daemon = start_daemon("--config", workdir / "mlmon.conf")
    (workdir / "job.py").write_text(GIVES_UP + "sys.exit(3)")
    jobs.start(bed.PYTHON, "job.py").wait()

    daemon.settle()
    assert [incident.report["why"] for incident in journal.incidents()] == whys
    assert "NaN" not in journal.text()


def test_a_gigabyte_of_junk_takes_no_more_room_than_a_line(daemon, journal, jobs):
    def map_bytes():
        return max(int(each["memlock"]) for each in descriptors(daemon.job.pid)
                   if (each.get("max_entries"), each.get("map_flags")) == ("16384", "0x1"))

    code = ("import os; os.dup2(os.open(os.devnull, os.O_WRONLY), 2); os.write(2, b'a line\\n')\n"
            "input('READY'); junk = os.urandom(1 << 12)\n"
            "for _ in range(1 << 18): os.write(2, junk)\n"
            "input('WRITTEN'); os.write(2, b'\\nerror: no space\\n'); exit(1)")
    job = jobs.start(bed.PYTHON, "-c", code).ready()
    before = map_bytes()
    job.proceed().wait_for_output("WRITTEN")

    assert map_bytes() == before
    assert "error: no space" in journal.wait_for("exit", job.proceed().pid).report["why"]
