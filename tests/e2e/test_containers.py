"""A job in a container is reported as any other, and its root unmounts as it would unwatched."""
import json
import os
import signal

import pytest

from harness import bed, report
from harness.images import Image
from harness.waiting import wait_until

CYCLE = {"update_model": "drain_queue", "drain_queue": "update_model"}
MISSING = "libmissing.so.3"

# The pivot_root command would leave the old root mounted, and an image has no umount.
PIVOT = """
import ctypes, os, sys
libc = ctypes.CDLL(None)
SYS_pivot_root, MS_BIND, MNT_DETACH = 41 if os.uname().machine == "aarch64" else 155, 4096, 2
root = sys.argv[1].encode()
assert libc.mount(root, root, None, MS_BIND, None) == 0
os.chdir(root)
assert libc.syscall(SYS_pivot_root, b".", b".") == 0 and libc.umount2(b".", MNT_DETACH) == 0
os.execv(sys.argv[2], sys.argv[2:])
"""
NAMESPACES = ["--mount", "--pid", "--fork", "--kill-child", bed.PYTHON, "-c", PIVOT]
WAYS_IN = {
    "namespaces": (["unshare", *NAMESPACES], {}),
    "rootless": (["unshare", "--user", "--map-root-user", *NAMESPACES], {"uid": bed.NOBODY}),
    "chroot": (["chroot"], {}),
}


@pytest.fixture
def image(workdir, jobs, programs):
    image = Image(workdir / "bundle", jobs)
    for name in ("crash", "deadlock", "job_load", "libinit_crash.so"):
        image.add(programs(name))
    yield image
    image.remove()


@pytest.fixture(params=WAYS_IN)
def contain(request, image, jobs):
    """Mounts the image and starts a command in it."""
    command, options = WAYS_IN[request.param]
    if "uid" in options and jobs.run("unshare", "--map-root-user", "true", **options).returncode:
        pytest.skip("an ordinary user may not make a user namespace here")

    def start(*argv):
        image.mount()
        return jobs.start(*command, image.root, *argv, **options)

    return start


def crash_inside(journal):
    """Not that of unshare, which passes its child's signal on by dying of it."""
    return wait_until(lambda: [incident for incident in journal.incidents("crash")
                               if incident["MLMON_COMM"] != "unshare"], "a crash")[0]


def functions_in(stack, module):
    return [frame.get("function") for frame in stack["frames"] if frame.get("module") == module]


def cycle_of(incident):
    """Maps the function that waits for a mutex to the function of its holder."""
    def own_function(tid):
        return functions_in(report.stack_of(incident.process, tid), "/app/deadlock")[0]

    return {own_function(thread["tid"]): own_function(thread["wait"]["holder_tid"])
            for thread in incident.process["threads"] if "holder_tid" in thread.get("wait", {})}


def assert_whole_crash(incident):
    assert functions_in(incident.crashed_stack, "/app/crash") == [
        "store_result", "train_step", "main", "_start"]
    assert any("__libc_start_main" in function for function in incident.functions())


def test_a_container_that_vanishes_as_it_crashes(daemon, journal, image, contain):
    job = contain("/app/crash", "wait").ready()
    daemon.settle()

    # So the daemon learns of the crash only when nothing is left of the container.
    daemon.job.signal(signal.SIGSTOP)
    try:
        job.proceed().wait()
        image.remove()
    finally:
        daemon.job.signal(signal.SIGCONT)

    incident = crash_inside(journal)
    assert_whole_crash(incident)
    assert incident["MLMON_EXE"] == "/app/crash"


def test_a_crash_at_the_start_is_reported(daemon, journal, image, contain):
    contain("/app/crash").wait()

    incident = crash_inside(journal)
    assert incident.crashed_stack["frames"][0]["module"] == "/app/crash"
    image.unmount()


def test_lock_owners(daemon, journal, contain):
    contain("/app/deadlock", "mutex")

    incident = journal.wait_for("hang")
    assert cycle_of(incident) == CYCLE
    assert incident["MLMON_CONFIDENCE"] == "certain"


def test_loads_through_the_containers_libc(daemon, journal, contain):
    job = contain("/app/job_load", "wait", "open", MISSING, "open", "/app/libinit_crash.so").ready()
    daemon.settle()
    job.proceed()

    process = crash_inside(journal).process
    assert [(load["library"], load["count"]) for load in process["failed_loads"]] == [(MISSING, 1)]
    assert process["threads"][0]["loading"] == "/app/libinit_crash.so"


@pytest.mark.parametrize("first_ends", [False, True])
def test_two_containers_of_one_image(first_ends, daemon, journal, jobs, workdir, image, request):
    other = Image(workdir / "other", jobs, base=image)
    request.addfinalizer(other.remove)

    def start(image, *steps):
        image.mount()
        job = jobs.start("unshare", *NAMESPACES, image.root, "/app/job_load", "wait",
                         *steps).ready()
        daemon.settle()
        return job

    first, second = start(image), start(other, "open", MISSING, "crash")
    if first_ends:
        first.proceed().wait()
        image.unmount()
        daemon.settle()
    second.proceed()

    loads = crash_inside(journal).process["failed_loads"]
    assert [(load["library"], load["count"]) for load in loads] == [(MISSING, 1)]


def test_the_root_unmounts_before_the_daemon_lets_go(daemon, image, contain):
    job = contain("/app/job_load", "wait").ready()
    daemon.settle()

    daemon.job.signal(signal.SIGSTOP)
    try:
        assert job.proceed().wait() == 0
        image.unmount(meanwhile=lambda: daemon.job.signal(signal.SIGCONT))
    finally:
        daemon.job.signal(signal.SIGCONT)


@pytest.mark.needs("musl-gcc")
def test_musl(daemon, journal, jobs, workdir, image, contain):
    program = workdir / "on_musl"
    jobs.run("musl-gcc", "-O2", "-fno-optimize-sibling-calls", "-o", program,
             bed.TESTS / "programs/crash.c", check=True)
    image.add(program)
    job = contain("/app/on_musl", "wait").ready()
    daemon.settle()
    job.proceed()

    stack = crash_inside(journal).crashed_stack
    assert functions_in(stack, "/app/on_musl")[:3] == ["store_result", "train_step", "main"]


@pytest.mark.needs("musl-gcc")
def test_threads_that_wait_inside_musl(jobs, mlmon, workdir):
    program = workdir / "on_musl"
    jobs.run("musl-gcc", "-O2", "-o", program, bed.TESTS / "programs/deadlock.c", check=True)
    job = jobs.start(program, "mutex").ready()

    process = json.loads(mlmon("dump", "--json", job.pid, check=True).stdout)
    outermost = {functions_in(stack, str(program))[-1] for stack in process["stacks"]}
    assert outermost == {"main", "update_model", "drain_queue"}


@pytest.mark.guest
@pytest.mark.needs("crun")
def test_under_crun(daemon, journal, jobs, image):
    def start(container, *argv):
        image.mount()
        (image.folder / "config.json").write_text(json.dumps({
            "ociVersion": "1.0.0",
            "root": {"path": image.root.name},
            "process": {"args": argv, "cwd": "/", "user": {"uid": 1000, "gid": 1000}},
            "mounts": [{"destination": "/proc", "type": "proc", "source": "proc"},
                       {"destination": "/dev", "type": "tmpfs", "source": "tmpfs"}],
            "linux": {"cgroupsPath": f"/libpod-{container}",
                      "namespaces": [{"type": name} for name in ("pid", "mount", "ipc", "uts")]},
        }))
        return jobs.start("crun", "run", container, cwd=image.folder).ready()

    crashing, hanging = os.urandom(32).hex(), os.urandom(32).hex()
    runtime = start(crashing, "/app/crash", "wait")
    daemon.settle()
    runtime.proceed().wait()
    image.unmount()
    crash = crash_inside(journal)
    assert_whole_crash(crash)
    assert crash["MLMON_CONTAINER"] == crashing

    runtime = start(hanging, "/app/deadlock", "mutex")
    hang = journal.wait_for("hang")
    jobs.run("crun", "kill", hanging, "KILL", check=True)
    runtime.wait()
    image.unmount()
    assert cycle_of(hang) == CYCLE
    assert hang["MLMON_CONTAINER"] == hanging
