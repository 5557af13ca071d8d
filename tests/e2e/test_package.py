"""The life of the .deb and its confined service, from boot to purge. The order matters."""
import json
import os
import re
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from harness import bed, report
from harness.images import Image
from harness.service import SETTINGS, Service
from harness.waiting import DEADLINE_S, wait_until

pytestmark = [pytest.mark.guest, pytest.mark.package]

PACKAGE = Path("/opt/mlmon/mlmon.deb")
RELEASED_PACKAGE = Path("/opt/mlmon/released.deb")
CONFFILE = Path("/etc/mlmon/mlmon.conf")
USER = 1000
QUICK = "hang-after = 2s\n"
WORST_EXPOSURE = 4.5
# A call that the filter refuses could cost a feature silently. This way it costs a process.
REFUSED_CALLS_KILL = "[Service]\nSystemCallErrorNumber=kill\n"

SPIN = """
def count():
    print("READY")
    while True:
        pass
count()
"""
# Whoever looks for a name in this mount, such as that of the mount inside it, waits for good.
DEAD_MOUNT = """
import ctypes, os, struct, dead_store
dead_store.VALID_S = 0
def attributes(node):
    return struct.pack("<6Q10I", node, 0, 0, 0, 0, 0, 0, 0, 0, 0o40555, 1, 0, 0, 0, 4096, 0)
def answer(operation, node, alive=dead_store.answer):
    while os.path.exists("dead"):
        os.read(0, 1)
    return alive(operation, node)
dead_store.attributes, dead_store.answer = attributes, answer
dead_store.mount(b"/mnt")
assert ctypes.CDLL(None).mount(b"tmpfs", b"/mnt/inner", b"tmpfs", 0, None) == 0
open("dead", "w").close()
print("READY")
os.wait()
"""


@pytest.fixture
def service(jobs, programs, journal):
    return Service(jobs, programs, journal)


@pytest.fixture
def healthy(service):
    """The service, which must get through the test with no restart and no complaint."""
    yield service
    assert (service["ActiveState"], service["NRestarts"]) == ("active", "0")
    assert not complaints()


@pytest.fixture
def home(programs):
    home = Path("/home/private")
    home.mkdir(0o700)
    for name in ("crash", "deadlock"):
        shutil.copy(programs(name), home)
    for path in (home, *home.iterdir()):
        os.chown(path, USER, USER)
        path.chmod(0o700)
    yield home
    shutil.rmtree(home)


def output_of(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def complaints():
    """What the service logged, incidents aside."""
    lines = output_of("journalctl", "--output=json", "_SYSTEMD_UNIT=mlmon.service").splitlines()
    return [entry["MESSAGE"] for entry in map(json.loads, lines)
            if "MLMON_KIND" not in entry and int(entry["PRIORITY"]) <= 4]


@pytest.mark.brief
def test_the_service_starts_at_boot_and_is_confined(capsys):
    assert output_of("systemctl", "is-active", "mlmon") == "active\n"
    assert not output_of("journalctl", "--quiet", "--priority=warning", "--unit=mlmon")

    verdict = output_of("systemd-analyze", "security", "mlmon").splitlines()[-1]
    exposure = float(re.search(r": (\d+\.\d)", verdict)[1])
    with capsys.disabled():
        print(f"(systemd-analyze security: {exposure}) ", end="")
    assert exposure <= WORST_EXPOSURE


def test_a_reload_takes_effect_and_a_bad_one_fails(service, journal, jobs):
    pid = service["MainPID"]
    assert service.configure(QUICK).returncode == 0
    # systemctl returns once the signal is sent, which may be before the file is read.
    wait_until(lambda: "was reloaded" in journal.text(), "the reload")
    assert service.configure("hang-afte = 1h\n").returncode != 0
    wait_until(lambda: re.search(r"test\.conf:1.*hang-after", journal.text()), "the error")
    (SETTINGS / "test.conf").write_text(QUICK)

    # Only the good reload has it looked at so soon. Its stack comes from a perf sample.
    job = jobs.start(bed.PYTHON, "-c", SPIN, uid=USER).ready()
    incident = journal.wait_for("hang", job.pid)
    assert "count" in incident.functions("python")
    assert "_PyEval_EvalFrameDefault" in incident.functions()
    assert incident.process["threads"][0]["motion_ms"] < 60_000
    assert service["MainPID"] == pid


def test_an_idle_node_raises_no_alarm(healthy, journal, jobs):
    doctor = jobs.run("mlmon", "doctor", "--timeout", f"{DEADLINE_S}s")
    assert doctor.returncode == 0, doctor.stdout
    healthy.settle()

    assert not journal.alarms()


@pytest.mark.brief
def test_a_hang_and_a_crash_in_a_private_home(healthy, journal, jobs, home):
    hanging = jobs.start(home / "deadlock", "mutex", uid=USER, cwd=home)
    crashing = jobs.start("sh", "-c", "exec 2>log; echo bad batch >&2; exec ./crash",
                          uid=USER, cwd=home)

    hang, crash = journal.wait_for("hang", hanging.pid), journal.wait_for("crash", crashing.pid)
    assert {"update_model", "drain_queue"} <= set(hang.functions())
    assert (hang["MLMON_CAUSE"], hang["MLMON_UID"]) == ("lock-cycle", str(USER))
    assert report.functions(crash.crashed_stack)[:3] == ["store_result", "train_step", "main"]
    assert crash.process["stderr_tail"] == ["bad batch"]
    assert not hang.process.get("remarks") and not crash.process.get("remarks")
    explained = output_of("journalctl", "--catalog", f"MLMON_ID={crash['MLMON_ID']}")
    assert f"Process {crashing.pid} (crash) crashed with SIGSEGV" in explained

    def ask(*arguments):
        return jobs.run("mlmon", *arguments, uid=USER, check=True).stdout

    assert "drain_queue" in ask("dump", hanging.pid)
    assert "store_result" in ask("show", crash["MLMON_ID"])


def test_the_sandbox_costs_no_feature(healthy, journal, jobs, programs, workdir, request):
    healthy.override(REFUSED_CALLS_KILL)
    image = Image(workdir / "bundle", jobs)
    request.addfinalizer(image.remove)
    image.add(programs("job_load"))
    image.mount()
    # In a mount namespace of its own, with its own C library, and not in the daemon's /tmp.
    job = jobs.start("unshare", "--mount", "chroot", f"--userspec={USER}:{USER}", image.root,
                     "/app/job_load", "wait", "open", "libmissing.so", "crash").ready()
    healthy.settle()
    job.proceed().wait()
    Path("/dev/kmsg").write_text("<7>NVRM: Xid (PCI:0000:3b:00): 79, GPU has fallen off the bus.\n")

    crash = journal.wait_for("crash", job.pid)
    assert [load["library"] for load in crash.process["failed_loads"]] == ["libmissing.so"]
    assert "main" in crash.functions()
    assert journal.wait_for("gpu-error")["MLMON_CAUSE"] == "gpu-off-bus"
    image.unmount()


def test_the_journals_rate_limit_loses_no_incident(healthy, journal, jobs, programs):
    settings = Path("/run/systemd/journald.conf.d/strict.conf")
    settings.parent.mkdir()
    settings.write_text("[Journal]\nRateLimitBurst=1\nRateLimitIntervalSec=1h\n")
    jobs.run("systemctl", "restart", "systemd-journald", check=True)

    pids = {jobs.start(programs("crash", copy_as=f"crash{n}")).pid for n in range(5)}

    wait_until(lambda: {crash.pid for crash in journal.incidents("crash")} == pids, "every crash")
    settings.unlink()
    jobs.run("systemctl", "restart", "systemd-journald", check=True)


def test_the_memory_limit_spares_the_daemon(healthy, journal, programs):
    used = int((healthy.cgroup / "memory.current").read_text())
    (healthy.cgroup / "memory.max").write_text(str(used + (64 << 20)))

    hoarder = healthy.start_inside(programs("ways_to_die"), "hoard-memory")

    assert journal.wait_for("kill", hoarder.pid)["MLMON_CAUSE"] == "oom-cgroup"


def test_metrics_and_a_hook_with_the_network(service, journal, jobs, programs):
    metrics = Path("/var/lib/prometheus/node-exporter/mlmon.prom")
    metrics.parent.mkdir(0o755, parents=True)
    os.chown(metrics.parent, bed.NOBODY, bed.NOBODY)
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(DEADLINE_S)
        send = f"cat /proc/self/oom_score_adj - >/dev/tcp/127.0.0.1/{server.getsockname()[1]}"
        (SETTINGS / "test.conf").write_text(
            f"metrics-file = {metrics}\non-incident = bash -c '{send}'\n")
        service.override(Path("/usr/share/mlmon/systemd/hook-network.conf").read_text())
        job = jobs.start(programs("crash"))

        with server.accept()[0] as connection, connection.makefile() as lines:
            oom_score_adj, incident = lines
    assert json.loads(incident)["processes"][0]["pid"] == job.pid
    assert int(oom_score_adj) >= 0
    wait_until(lambda: 'kind="crash",severity="alarm"} 1' in metrics.read_text(), "the count")
    assert metrics.stat().st_mode & 0o777 == 0o644
    (SETTINGS / "test.conf").unlink()


def test_it_restarts_beside_a_dead_mount_and_a_stuck_worker(service, jobs, request):
    jobs.run("modprobe", "fuse", check=True)
    request.addfinalizer(lambda: jobs.run("umount", "--no-canonicalize", "--lazy", "/mnt"))
    jobs.start(bed.PYTHON, "-c", DEAD_MOUNT,
               env={"PYTHONPATH": bed.TESTS / "cases/hang-dstate-fuse"}).ready()
    stuck = service.start_inside("stat", "/mnt/x")
    wait_until(lambda: "fuse" in Path(f"/proc/{stuck.pid}/stack").read_text(), "its request")
    pid = service["MainPID"]

    service.override()

    assert stuck.is_running and "timed out" not in output_of("journalctl", "--unit=mlmon")
    assert service["ActiveState"] == "active" and service["MainPID"] != pid


def test_a_daemon_that_stops_answering_is_replaced(service, jobs):
    service.override("[Service]\nWatchdogSec=4s\nWatchdogSignal=SIGKILL\nRestartSec=0\n")
    pid = service["MainPID"]

    os.kill(int(pid), signal.SIGSTOP)

    wait_until(lambda: service["MainPID"] not in (pid, "0"), "another daemon")
    assert "Watchdog timeout" in output_of("journalctl", "--unit=mlmon")
    service.override()


def test_an_upgrade_restarts_it_and_keeps_the_configuration(service, journal, jobs, programs):
    jobs.run("sh", "-ec", f"""dpkg-deb --raw-extract {PACKAGE} newer
        sed -i 's/^Version: .*/&+1/' newer/DEBIAN/control
        dpkg-deb -Znone --build newer""", check=True)
    CONFFILE.write_text(QUICK)
    pid = service["MainPID"]

    jobs.run("dpkg", "--install", "newer.deb", check=True)

    assert CONFFILE.read_text() == QUICK
    assert service["MainPID"] not in (pid, "0")
    job = jobs.start(programs("crash"))
    assert "store_result" in journal.wait_for("crash", job.pid).functions()


@pytest.mark.brief
def test_a_purge_leaves_nothing(service, jobs):
    pid = service["MainPID"]

    jobs.run("dpkg", "--purge", "mlmon", check=True)

    assert not Path(f"/proc/{pid}").exists()
    assert service["LoadState"] == "not-found"
    shutil.rmtree("/run/systemd/system/mlmon.service.d", ignore_errors=True)
    shutil.rmtree("/var/lib/prometheus", ignore_errors=True)
    assert not output_of("find", "/etc", "/run", "/usr", "/var", "-name", "*mlmon*")
    assert "mlmon" not in output_of("journalctl", "--list-catalog")


def test_installing_enables_and_starts_it(service, jobs):
    jobs.run("dpkg", "--install", PACKAGE, check=True)

    assert (service["UnitFileState"], service["ActiveState"]) == ("enabled", "active")


def values_in(json_value, path=""):
    if not isinstance(json_value, (dict, list)):
        return {(path, json_value)}
    items = json_value.items() if isinstance(json_value, dict) else enumerate(json_value)
    return {each for key, item in items for each in values_in(item, f"{path}/{key}")}


@pytest.mark.skipif(not RELEASED_PACKAGE.exists(), reason="the last release could not be built")
@pytest.mark.skipif(os.uname().release.startswith("5."), reason="the last release needs Linux 6.1")
def test_the_last_release_upgrades_with_its_configuration_and_incidents(service, journal, jobs,
                                                                        programs):
    jobs.run("dpkg", "--purge", "mlmon", check=True)
    jobs.run("dpkg", "--install", RELEASED_PACKAGE, check=True)
    CONFFILE.write_text(QUICK + "ignore-command = ignored\n")
    service.systemctl("reload")
    journal.wait_for("crash", jobs.start(programs("crash")).pid)
    hang = jobs.start(programs("deadlock"), "mutex")
    journal.wait_for("hang", hang.pid)
    hang.signal(signal.SIGKILL)
    before = json.loads(output_of("mlmon", "list", "--json"))
    version = output_of("mlmon", "--version")

    jobs.run("dpkg", "--force-confold", "--install", PACKAGE, check=True)

    assert output_of("mlmon", "--version") != version and CONFFILE.read_text().startswith(QUICK)
    assert values_in(before) <= values_in(json.loads(output_of("mlmon", "list", "--json")))
    for incident, function in zip(before, ("store_result", "drain_queue")):
        assert function in output_of("mlmon", "show", incident["id"])
    ignored = jobs.start(programs("crash", copy_as="ignored"))
    ignored.wait()
    journal.wait_for("crash", jobs.start(programs("crash"), "abort").pid)
    assert not journal.incidents(pid=ignored.pid)
    running = json.loads(output_of("mlmon", "top", "--json"))["version"]
    assert running in output_of("mlmon", "--version")
