"""The metrics file, the hook, and the rules and hooks that are shipped."""
import http.server
import json
import os
import signal
import threading
from pathlib import Path

import pytest

from harness import bed
from harness.waiting import wait_until

PACKAGING = bed.TESTS.parent / "packaging"
CRASHES = 'mlmon_incidents_total{kind="crash",severity="alarm"}'
HOSTILE = "$(touch pwned) `touch pwned` \"';\\\n<!channel> @all"


@pytest.fixture
def promtool():
    return os.environ.get("PROMTOOL") or pytest.skip("tests/find-promtool found no promtool")


@pytest.fixture
def metrics(workdir):
    return workdir / "mlmon.prom"


def wait_for_line(path, line):
    wait_until(lambda: path.exists() and line in path.read_text().splitlines(), line)


def wait_for_log(journal, daemon, text):
    wait_until(lambda: text in daemon.job.output + journal.text(), text)


def script(workdir, body, name="hook"):
    path = workdir / name
    path.write_text(f"#!/bin/bash\n{body}\n")
    path.chmod(0o755)
    return path


def test_metrics_count_merged_crashes_and_open_hangs(start_daemon, jobs, programs, metrics):
    start_daemon("--metrics-file", metrics, wrapper=["sh", "-c", 'umask 077; exec "$@"', "sh"])
    wait_for_line(metrics, f"{CRASHES} 0")
    assert metrics.stat().st_mode & 0o777 == 0o644

    for count in range(1, 7):
        jobs.run(programs("crash"))
        wait_for_line(metrics, f"{CRASHES} {count}")
    hang = jobs.start(programs("deadlock"), "mutex")
    wait_for_line(metrics, "mlmon_open_hangs 1")
    hang.signal(signal.SIGKILL)
    wait_for_line(metrics, "mlmon_open_hangs 0")


def test_promtool_accepts_metrics_and_rules(promtool, start_daemon, jobs, programs, metrics):
    start_daemon("--metrics-file", metrics)
    jobs.run(programs("crash"))
    wait_for_line(metrics, f"{CRASHES} 1")

    jobs.run(promtool, "check", "metrics", input=metrics.read_text(), check=True)
    rules = jobs.run(promtool, "check", "rules", PACKAGING / "prometheus/mlmon.rules.yml")
    assert "SUCCESS" in rules.stdout and rules.returncode == 0, rules.stderr


def test_failure_to_write_is_logged_once(start_daemon, journal, workdir):
    metrics = workdir / "folder/mlmon.prom"
    metrics.parent.mkdir()
    daemon = start_daemon("--metrics-file", metrics)
    wait_for_line(metrics, f"{CRASHES} 0")
    metrics.parent.rename(workdir / "gone")
    daemon.settle(rounds=2)

    assert (daemon.job.output + journal.text()).count("cannot write the metrics") == 1
    metrics.parent.mkdir()
    wait_for_line(metrics, f"{CRASHES} 0")


@pytest.mark.parametrize("option, value", [
    ("--metrics-file", "missing/mlmon.prom"), ("--metrics-file", "."), ("--on-incident", ""),
    ("--on-incident", "no-such-program"), ("--on-incident", "true 'open")])
def test_bad_option_is_one_line(mlmon, option, value):
    result = mlmon("daemon", option, value)

    assert result.returncode == 1
    assert option in result.stderr and result.stderr.count("\n") == 1


def test_hook_gets_the_incident_and_nothing_else(start_daemon, journal, jobs, programs, workdir):
    hook = script(workdir, 'cat >json; echo "$1" >word; ls /proc/self/fd >fds; exit 3')
    daemon = start_daemon("--on-incident", f"{hook} 'a $b'")
    crash = journal.wait_for("crash", jobs.start(programs("crash")).pid)
    wait_for_log(journal, daemon, "exited with 3")

    assert json.loads((workdir / "json").read_text()) == crash.report
    assert (workdir / "word").read_text() == "a $b\n"
    assert (workdir / "fds").read_text().split() == ["0", "1", "2", "3"]  # the last is ls's own


def test_hook_has_no_signal_blocked(start_daemon, jobs, programs, workdir):
    start_daemon("--on-incident", "cp /proc/self/status status")
    jobs.run(programs("crash"))

    wait_for_line(workdir / "status", "SigBlk:\t" + "0" * 16)


def test_hook_does_not_inherit_the_oom_score(start_daemon, jobs, programs, workdir):
    start_daemon("--on-incident", "cp /proc/self/oom_score_adj score",
                 wrapper=("choom", "--adjust", "500", "--"))
    jobs.run(programs("crash"))

    wait_for_line(workdir / "score", "0")


def test_hook_that_cannot_start_says_why(start_daemon, journal, jobs, programs, workdir):
    hook = script(workdir, "true")
    daemon = start_daemon("--on-incident", hook)
    hook.unlink()
    jobs.run(programs("crash"))

    wait_for_log(journal, daemon, "could not be started: No such file")


def test_timeout_kills_the_whole_group(start_daemon, journal, jobs, programs, workdir, metrics):
    hook = script(workdir, "sleep 1000 & echo $! >child; wait")
    daemon = start_daemon("--on-incident", hook, "--on-incident-timeout", "5s",
                          "--metrics-file", metrics)
    jobs.run(programs("crash"))
    wait_for_log(journal, daemon, "was killed after 5s")
    wait_for_line(metrics, "mlmon_failed_hooks_total 1")

    child = (workdir / "child").read_text().strip()
    wait_until(lambda: not Path(f"/proc/{child}/fd/0").exists(), "the child's end")


def test_full_queue_drops_and_says_so(start_daemon, journal, jobs, programs, workdir, metrics):
    hook = script(workdir, "until [ -e go ]; do sleep 0.1; done")
    daemon = start_daemon("--on-incident", hook, "--on-incident-timeout", "1h",
                          "--metrics-file", metrics)
    crash = programs("crash")
    for uid in range(5000, 5066):  # one user's would be merged
        jobs.run(crash, uid=uid)
    wait_for_line(metrics, "mlmon_dropped_hooks_total 1")
    (workdir / "go").touch()

    wait_for_log(journal, daemon, "the hook was not run for 1 incident:")


@pytest.mark.parametrize("body, runs", [("exec {}", 1), ("{}; true", 1), ("( ({}; :); :); :", 4)])
def test_crashing_hook_ends_the_chain(start_daemon, journal, jobs, programs, workdir, body, runs):
    hook = script(workdir, "echo >>runs\n" + body.format(programs("crash")))
    daemon = start_daemon("--on-incident", hook)
    jobs.run(programs("crash"), "abort")
    wait_for_log(journal, daemon, "seems to be its own")

    assert (workdir / "runs").read_text() == "\n" * runs


def waiting_on(file_system):
    return {"kind": "hang", "cause": "disk-wait",
            "processes": [{"threads": [{"wait": {"file_system": file_system}}]}]}


@pytest.mark.needs("jq")
@pytest.mark.parametrize("incident, drains", [
    ({"kind": "crash", "cause": "memory-error"}, True),
    ({"kind": "crash", "cause": "abort"}, False),
    ({"kind": "gpu-error", "cause": "xid-79", "gpu_faults": [{"usual_cause": "hardware"}]}, True),
    ({"kind": "gpu-error", "cause": "xid-13", "gpu_faults": [{"usual_cause": "job"}]}, False),
    ({"kind": "recovered", "cause": "disk-wait"}, False),
    (waiting_on("nfs4 server:/data"), True), (waiting_on("fuse.sshfs me@host:"), False)])
def test_drain_is_only_for_hardware(jobs, workdir, incident, drains):
    script(workdir, r'printf "%s\n" "$@"', name="scontrol")
    result = jobs.run(PACKAGING / "hooks/slurm-drain", "node7", check=True,
                      input=json.dumps({"id": "3fa9c1d2ffff", "why": HOSTILE, **incident}),
                      env={"PATH": f"{workdir}:{os.environ['PATH']}"})

    reason = f"Reason=mlmon: {incident['cause']}, incident 3fa9c1d2"
    expected = ["update", "NodeName=node7", "State=DRAIN", reason]
    assert result.stdout.splitlines() == (expected if drains else [])


@pytest.mark.needs("jq", "curl")
def test_webhook_posts_alarms_with_inert_text(jobs, workdir):
    posts = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            posts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        (workdir / "url").write_text(f"http://127.0.0.1:{server.server_port}/\n")
        for priority in 5, 3:
            incident = {"id": str(priority), "kind": "crash", "priority": priority, "why": HOSTILE}
            jobs.run(PACKAGING / "hooks/webhook", "url", input=json.dumps(incident), check=True,
                     env={"no_proxy": "*"})

    assert [post["id"] for post in posts] == ["3"]
    assert "$(touch pwned)" in posts[0]["text"] and "<!channel>" not in posts[0]["text"]
    assert not (workdir / "pwned").exists()
