"""Each kind of death that needs only a few lines of C, and that every cause has a test."""
import re

import pytest

from harness import bed
from harness.waiting import wait_until

HEADERS = "".join(f"#include <{name}.h>\n" for name in (
    "fcntl", "linux/filter", "linux/seccomp", "pthread", "setjmp", "signal", "stdlib", "string",
    "sys/mman", "sys/prctl", "sys/resource", "unistd"))

# The cause, words of its Why line, and the body of a function.
DEATHS = [
    ("wild-pointer", "nothing is mapped at 0x12345678", "*(volatile char *)0x12345678 = 1;"),
    ("read-only-write", "read-only mapping of /etc/passwd",
     '*(volatile char *)mmap(0, 1, PROT_READ, MAP_SHARED, open("/etc/passwd", 0), 0) = 1;'),
    ("unmapped-memory", "freed or unmapped",
     "volatile char *volatile data = malloc(1 << 26); free((void *)data); data[1 << 20] = 1;"),
    ("jit-fault", "in code that a just-in-time compiler generated",
     "void *code = mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);"
     'memcpy(code, "\\x31\\xc0\\x8b\\x00", 4); ((void (*)(void))code)();'),
    ("bus-error", "holds garbage", 'asm volatile("movabs $1 << 63, %rbp; mov (%rbp), %rax");'),
    ("arithmetic", "division", "volatile int one = 1, zero = 0; zero = (one + 6) / zero;"),
    ("signal-raised", "raised SIGBUS itself", "raise(SIGBUS);"),
    ("resource-limit", "file size",
     'setrlimit(RLIMIT_FSIZE, &(struct rlimit){0}); exit(write(creat("big", 0600), "x", 1));'),
    ("forbidden-syscall", "seccomp",
     "struct sock_filter trap = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP);"
     "prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){1, &trap}); getppid();"),
    ("buffer-overflow", "buffer overrun",
     "char name[4]; volatile size_t size = 9; __builtin___memset_chk(name, 1, size, sizeof(name));"
     "exit(write(1, name, 1));"),
]

HANDLED = """
static sigjmp_buf way_back;
static void report(int number)
{
    if (getenv("GO_ON"))
        siglongjmp(way_back, 1);
    if (getenv("SLOWLY") && write(1, "READY", 5))
        read(0, &number, 1);
    _exit(70);
}
__attribute__((noinline)) void decode_frame(volatile char *data) { *data = 1; }
int main(void)
{
    signal(SIGSEGV, report);
    if (!sigsetjmp(way_back, 1))
        decode_frame((char *)getenv("NO_SUCH_VARIABLE"));
    return 1;
}
"""

THROWS = """
#include <stdexcept>
struct Timeout : std::runtime_error { using runtime_error::runtime_error; };
int main() { std::rethrow_exception(std::make_exception_ptr(Timeout("s3://me:hunter2@b lags"))); }
"""

MANY_MAPPINGS = """
int launch_kernel(char *volatile name)
{
    char *pages = mmap(0, 40000 * 4096UL, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int i = 0; i < 40000; i += 2)
        mprotect(pages + i * 4096UL, 4096, PROT_READ);
    return strlen(name) + 1;
}
"""

ABORTED_RANK = """
import os, threading
def all_reduce(): threading.Event().wait()
def load_shard(): threading.Event().wait()
threading.Thread(target=lambda: (input("READY"), os.abort())).start()
load_shard() if os.environ["RANK"] == "5" else all_reduce()
"""


@pytest.mark.parametrize("cause, words, body", DEATHS, ids=[death[0] for death in DEATHS])
def test_cause(daemon, journal, jobs, programs, cause, words, body):
    job = jobs.start(programs.compile("dies", f"{HEADERS}int main(void) {{ {body} }}"))

    incident = journal.wait_for("crash", job.pid)
    assert incident["MLMON_CAUSE"] == cause and words in incident.report["why"]


def test_a_fault_whose_handler_exits_is_a_crash(daemon, journal, jobs, programs):
    program = programs.compile("handles", HEADERS + HANDLED)
    assert jobs.start(program, env={"GO_ON": "1"}).wait() == 1
    job = jobs.start(program)
    assert job.wait() == 70

    incident = journal.wait_for("crash", job.pid)
    assert (incident["MLMON_CAUSE"], incident.functions()[0]) == ("null-pointer", "decode_frame")
    assert len(journal.incidents()) == 1


def test_many_handlers_at_once_are_all_counted(daemon, journal, jobs, programs):
    program = programs.compile("handles", HEADERS + HANDLED)
    started = [jobs.start(program, env={"SLOWLY": "1"}).ready() for _ in range(40)]
    daemon.settle()
    assert {job.proceed().wait() for job in started} == {70}

    daemon.stop()
    wait_until(lambda: sum(crash.report.get("repeats", 1) for crash in journal.incidents()) == 40,
               "all to be counted")
    assert journal.wait_for("crash", started[0].pid).functions()[0] == "decode_frame"


def test_a_derived_exception_that_is_thrown_again(daemon, journal, jobs, programs):
    job = jobs.start(programs.compile("throws", THROWS, language="c++"))

    incident = journal.wait_for("crash", job.pid)
    assert incident["MLMON_CAUSE"] == "uncaught-exception"
    assert incident.report["why"] == 'uncaught C++ exception Timeout: "s3://me:***@b lags"'
    assert "hunter2" not in str(incident.fields)


def test_a_stack_among_too_many_mappings(daemon, journal, jobs, programs):
    library = programs.compile("libkernels.so", HEADERS + MANY_MAPPINGS)
    job = jobs.start(bed.PYTHON, "-c", "import ctypes, sys; input('READY')\n"
                     "def step(): ctypes.CDLL(sys.argv[1]).launch_kernel(None)\nstep()", library)
    job.ready()
    daemon.settle()

    incident = journal.wait_for("crash", job.proceed().pid)
    assert "launch_kernel" in incident.functions() and "step" in incident.functions("python")


def test_code_that_was_listed_is_whole_among_many_mappings(daemon, journal, jobs, programs):
    library = programs.compile("libkernels.so", HEADERS + MANY_MAPPINGS)
    job = jobs.start(bed.PYTHON, "-c", "import ctypes, sys; kernels = ctypes.CDLL(sys.argv[1])\n"
                     "input('READY'); kernels.launch_kernel(None)", library).ready()
    daemon.settle()

    incident = journal.wait_for("crash", job.proceed().pid)
    assert "launch_kernel" in incident.functions() and "too many mappings" not in incident.message


def test_ranks_that_abort_alike_each_keep_their_own_line(daemon, journal, jobs):
    ranks = [jobs.start(bed.PYTHON, "-c", ABORTED_RANK, env={"RANK": str(rank), "MLMON_JOB": "7"})
             for rank in range(8)]
    for rank in ranks:
        rank.ready()
    daemon.settle()
    for rank in ranks:
        rank.proceed()

    wait_until(lambda: len(journal.incidents("crash")) == 8, "a record of each rank")
    assert [crash["MLMON_RANK"] for crash in journal.incidents("crash")
            if "the main thread at load_shard" in crash.report["look"]] == ["5"]


@pytest.mark.parametrize("cause, source", [
    ("library-mismatch", "int absent(void); int (*const pointer)(void) = absent;"),
    ("library-unusable", None)])
def test_load(daemon, journal, jobs, programs, workdir, cause, source):
    (workdir / "libops.so").write_text("not a library")
    if source:
        programs.compile("libops.so", source)
    job = jobs.start(bed.PYTHON, "-c", "import ctypes; ctypes.CDLL('./libops.so')")

    assert journal.wait_for("load-failure", job.pid)["MLMON_CAUSE"] == cause


def test_each_documented_cause_of_a_death_is_expected_by_a_test():
    page = (bed.TESTS.parent / "docs/causes.md").read_text()
    page = page.split("## Crashes")[1].split("## The kernel log")[0]
    tests = "".join(path.read_text() for pattern in ("e2e/test_*.py", "cases/*/case.ini")
                    for path in bed.TESTS.glob(pattern))

    assert [cause for cause in re.findall(r"(?:^\| |`, )`([a-z-]+)(?=`)", page, re.MULTILINE)
            if f'"{cause}"' not in tests and f"cause = {cause}\n" not in tests] == []
