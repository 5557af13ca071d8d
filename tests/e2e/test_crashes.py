"""A fatal signal reaches the journal with the stack of every thread."""
import re
import signal

import pytest

from harness import bed, report

CRASH_STACK = ["store_result", "train_step", "main"]


@pytest.fixture
def crash_of(daemon, journal, jobs):
    """Runs a command that dies of a signal, and returns its incident."""
    def run(*argv, **options):
        job = jobs.start(*argv, **options)
        assert job.wait() < 0
        return journal.wait_for("crash", job.pid)

    return run


@pytest.mark.core
def test_process_that_lives_a_millisecond(crash_of, programs):
    incident = crash_of(programs("crash"))

    assert report.functions(incident.crashed_stack)[:3] == CRASH_STACK
    assert "cut" not in incident.crashed_stack
    assert incident.process["signal"]["code"] == "SEGV_MAPERR"
    for frame in report.frames(incident.crashed_stack):
        assert {"module", "offset", "build_id"} <= frame.keys()


def test_journal_fields(crash_of, programs):
    incident = crash_of(programs("crash"))

    expected = {"PRIORITY": "3", "MLMON_FORMAT": "1", "MLMON_CONFIDENCE": "certain",
                "MLMON_SIGNAL": "SIGSEGV", "MLMON_UID": "0", "MLMON_COMM": "crash",
                "MLMON_EXE": str(programs("crash")), "MLMON_ID": incident.report["id"]}
    assert {field: incident[field] for field in expected} == expected
    assert re.fullmatch("[0-9a-f]{32}", incident["MESSAGE_ID"])
    assert re.match(rf"CRASH.*pid {incident.pid}\b.*\nWhy: .*\nLook: .*store_result",
                    incident.message)


def test_abort(crash_of, programs):
    incident = crash_of(programs("crash"), "abort")

    assert incident.process["signal"]["name"] == "SIGABRT"
    assert "check_shape" in report.functions(incident.crashed_stack)


@pytest.mark.core
def test_every_thread_has_its_stack(crash_of, programs):
    incident = crash_of(programs("crash_among_threads"))

    stacks = [report.functions(report.stack_of(incident.process, thread["tid"]))
              for thread in incident.process["threads"]]
    expected = {"main": 1, "decode_image": 1, "write_log": 1, "pool_worker": 20}
    assert {name: sum(name in stack for stack in stacks) for name in expected} == expected
    assert report.functions(incident.crashed_stack)[0] == "decode_image"


@pytest.mark.core
@pytest.mark.brief
def test_fault_raised_again_is_reported_as_the_first(crash_of, programs):
    incident = crash_of(programs("caught_fault"), "raise")

    assert report.functions(incident.crashed_stack)[:2] == ["first_fault", "main"]
    assert incident.process["signal"]["code"] == "SEGV_MAPERR"


@pytest.mark.core
def test_survived_fault_is_not_reported(daemon, journal, jobs, programs):
    assert jobs.start(programs("caught_fault"), "survive").wait() == 0

    daemon.settle()
    assert journal.incidents() == []


def test_ordinary_endings_are_no_alarm(daemon, journal, jobs, programs):
    assert jobs.start("false").wait() == 1
    terminated = jobs.start(programs("idle_pools")).ready()
    terminated.signal(signal.SIGTERM)
    assert terminated.wait() == -signal.SIGTERM

    daemon.settle()
    assert journal.alarms() == []


def test_deep_stack_is_whole(crash_of, programs):
    stack = crash_of(programs("deep_crash"), 1500).crashed_stack

    assert report.functions(stack)[:1501] == ["descend"] * 1500 + ["main"]
    assert "cut" not in stack


@pytest.mark.core
def test_overflowed_stack_says_it_was_cut(crash_of, programs):
    incident = crash_of("prlimit", f"--stack={8 << 20}", programs("deep_crash"), 10 ** 9)

    assert report.functions(incident.crashed_stack).count("descend") >= 1024
    assert incident.crashed_stack["cut"]
    assert "cut" in incident.message
    assert len(incident.message.splitlines()) < 100, "the repeated frames were not folded"


def test_deleted_library(daemon, journal, jobs, programs):
    library = programs("libfault.so")
    job = jobs.start(programs("load"), "open", library, "wait", "call", "fault_in_library").ready()
    library.unlink()
    daemon.settle()
    job.proceed()

    stack = journal.wait_for("crash", job.pid).crashed_stack
    assert report.functions(stack)[:4] == ["read_tensor", "fault_in_library", "call_if_present",
                                           "main"]


@pytest.mark.core
def test_program_in_another_mount_namespace(daemon, journal, jobs, programs, workdir):
    (workdir / "box").mkdir()
    programs("deadlock", copy_as="box/app")  # Out here the same path is another program.
    script = f"mount -t tmpfs box box && cp {programs('crash')} box/app && exec box/app wait"
    job = jobs.start("unshare", "--mount", "sh", "-c", script).ready()
    daemon.settle()
    job.proceed()

    assert report.functions(journal.wait_for("crash", job.pid).crashed_stack)[:3] == CRASH_STACK


def test_wrapper_that_raises_its_childs_signal(daemon, journal, jobs, programs):
    wrapper = jobs.start("timeout", "1h", "timeout", "1h", programs("crash"))
    assert wrapper.wait() == -signal.SIGSEGV

    daemon.settle()
    assert [incident["MLMON_COMM"] for incident in journal.incidents()] == ["crash"]


def test_process_older_than_the_daemon(start_daemon, journal, jobs, programs):
    job = jobs.start(programs("crash"), "wait").ready()
    start_daemon()
    job.proceed()

    assert report.functions(journal.wait_for("crash", job.pid).crashed_stack)[:3] == CRASH_STACK


@pytest.mark.core
def test_unprivileged_user(crash_of, programs):
    incident = crash_of(programs("crash"), uid=bed.NOBODY)

    assert incident["MLMON_UID"] == str(bed.NOBODY)
    assert report.functions(incident.crashed_stack)[:3] == CRASH_STACK


def test_fingerprint_follows_the_bug_and_not_the_run(crash_of, start_daemon, programs, daemon):
    first = crash_of(programs("crash"))
    other_bug = crash_of(programs("crash"), "abort")
    # A daemon that saw the first crash could merge the second into it.
    daemon.stop()
    start_daemon()
    second = crash_of(programs("crash"))

    assert first["MLMON_FINGERPRINT"] == second["MLMON_FINGERPRINT"]
    assert first["MLMON_FINGERPRINT"] != other_bug["MLMON_FINGERPRINT"]
    assert first["MLMON_ID"] != second["MLMON_ID"]


def test_names_cannot_drive_a_terminal_or_forge_a_line(crash_of, programs):
    program = programs("crash", copy_as="a\x1b]0;title\x07\u009b2J\nNext: forged")
    incident = crash_of(program, "null", "\x1b[2J\rWhy: x")

    texts = [value for item in [incident.fields, *report.objects_in(incident.report)]
             for value in item.values() if isinstance(value, str)]
    assert [text for text in texts if re.search("[\0-\x08\x0b-\x1f\x7f-\x9f]", text)] == []
    assert "\nNext: forged" not in incident.message
    assert report.functions(incident.crashed_stack)[:3] == CRASH_STACK


@pytest.mark.guest
@pytest.mark.needs("numa-balancing")
@pytest.mark.brief
def test_stack_that_numa_balancing_protected(crash_of, programs):
    stack = crash_of(programs("numa_crash")).crashed_stack

    assert report.functions(stack)[:61] == ["descend"] * 60 + ["main"]
    assert "cut" not in stack
