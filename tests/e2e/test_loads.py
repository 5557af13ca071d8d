"""What dlopen was doing, and what it failed to do."""
import pytest

MISSING = "libmissing.so.3"
GPU_LIBRARY = "libcudnn.so.1"


def loading(incident):
    return [thread["loading"] for thread in incident.process["threads"] if "loading" in thread]


def failures(incident):
    return {load["library"]: load for load in incident.process.get("failed_loads", [])}


@pytest.mark.core
@pytest.mark.parametrize("kind", ["crash", "hang"])
def test_trouble_under_dlopen_names_the_library(kind, daemon, journal, jobs, programs):
    library = programs(f"libinit_{kind}.so")
    job = jobs.start(programs("job_load"), "probed", "open", library)

    incident = journal.wait_for(kind, job.pid)
    assert loading(incident) == [str(library)]
    assert library.name in "".join(incident.message.splitlines()[:5])


def test_finished_load_is_not_blamed(daemon, journal, jobs, programs):
    job = jobs.start(programs("job_load"), "probed", "open", programs("libfault.so"), "call",
                     "fault_in_library")

    incident = journal.wait_for("crash", job.pid)
    assert (loading(incident), failures(incident)) == ([], {})


def test_failed_load_rides_along_in_a_crash(daemon, journal, jobs, programs):
    job = jobs.start(programs("job_load"), "probed", "open", MISSING, "open", "libmemkind.so",
                     "crash")

    [(library, failure)] = failures(journal.wait_for("crash", job.pid)).items()
    assert library == MISSING
    assert "cannot open shared object file" in failure["reason"]
    assert failure["count"] == 1


def test_failed_load_rides_along_in_a_hang(daemon, journal, jobs, programs):
    job = jobs.start(programs("job_load"), "probed", "open", MISSING, "open",
                     programs("libinit_hang.so"))

    assert list(failures(journal.wait_for("hang", job.pid))) == [MISSING]


def test_failed_load_is_a_note_when_the_process_fails(daemon, journal, jobs, programs):
    job = jobs.start(programs("job_load"), "probed", "open", MISSING, "fail")

    incident = journal.wait_for("load-failure", job.pid)
    assert MISSING in incident.message
    assert not incident.is_alarm


def test_failed_load_is_quiet_when_the_process_succeeds(daemon, journal, jobs, programs):
    assert jobs.start(programs("job_load"), "probed", "open", MISSING).wait() == 0

    daemon.settle()
    assert journal.incidents() == []


def test_optional_library_is_not_blamed_for_an_exit(daemon, journal, jobs, programs):
    assert jobs.start(programs("job_load"), "probed", "open", "libmemkind.so", "fail").wait() == 1
    job = jobs.start(programs("job_load"), "probed", "open", MISSING, "open", "libarcher.so",
                     "fail")

    assert f"cannot load {MISSING}" in journal.wait_for("load-failure", job.pid).message
    daemon.settle()
    assert len(journal.incidents()) == 1


def test_optional_plugin_that_lacks_a_gpu_library_is_blamed(daemon, journal, jobs, programs):
    stub = programs.compile("stub.so", "int cuda;", f"-Wl,-soname,{GPU_LIBRARY}")
    plugin = programs.compile("libnccl-net.so", "extern int cuda; int *use = &cuda;", stub)
    job = jobs.start(programs("job_load"), "probed", "open", plugin, "fail")

    assert "exited with status 1" in journal.wait_for("load-failure", job.pid).message


def test_gpu_library_is_a_note_while_the_process_lives(daemon, journal, jobs, programs):
    job = jobs.start(programs("job_load"), "probed", "open", GPU_LIBRARY, "wait")

    incident = journal.wait_for("load-failure", job.pid)
    assert GPU_LIBRARY in incident.message
    assert not incident.is_alarm


def test_repeats_are_counted_in_one_failure(daemon, journal, jobs, programs):
    job = jobs.start(programs("job_load"), "probed", *["open", MISSING] * 5, "crash")

    loads = journal.wait_for("crash", job.pid).process["failed_loads"]
    assert [(load["library"], load["count"]) for load in loads] == [(MISSING, 5)]


def test_repeats_are_one_note(daemon, journal, jobs, programs):
    jobs.start(programs("job_load"), "probed", *["open", GPU_LIBRARY] * 20, "wait").ready()
    journal.wait_for("load-failure")

    daemon.settle()
    assert len(journal.incidents()) == 1


def test_dlsym_miss_is_no_failed_load(daemon, journal, jobs, programs):
    job = jobs.start(programs("job_load"), "probed", "open", programs("libfault.so"), "call",
                     "absent", "fail")
    assert job.wait() == 1

    daemon.settle()
    assert journal.incidents() == []


@pytest.mark.core
@pytest.mark.brief
def test_container_libc_is_probed_and_then_released(daemon, journal, jobs, programs):
    programs("job_load")
    job = jobs.start("unshare", "--mount", "sh", "-ec", f"""
        mkdir box
        mount -t tmpfs box box
        cp --parents job_load $(ldd job_load | grep -o '/[^ ]*') box
        chroot box /job_load wait open {MISSING} fail || true
        until umount box 2>/dev/null; do sleep 0.2; done
        echo UNMOUNTED""").ready()
    daemon.settle()
    job.proceed()

    assert list(failures(journal.wait_for("load-failure"))) == [MISSING]
    job.wait_for_output("UNMOUNTED")
