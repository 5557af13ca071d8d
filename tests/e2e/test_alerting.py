"""The metrics file, the hook, and the alert rules and the dashboard that are shipped."""
import json
import os
import signal
import urllib.parse
import urllib.request
from pathlib import Path

import pytest

from harness import bed
from harness.waiting import wait_until

PACKAGING = bed.TESTS.parent / "packaging"
CRASHES = 'mlmon_incidents_total{kind="crash",severity="alarm"}'
PROMETHEUS_PORT, EXPORTER_PORT = 19090, 19100
PROMETHEUS_CONFIG = f"""
global: {{scrape_interval: 1s, evaluation_interval: 1s}}
rule_files: ["{PACKAGING}/prometheus/mlmon.rules.yml"]
scrape_configs:
  - job_name: node
    metrics_path: /mlmon.prom
    static_configs: [targets: ["127.0.0.1:{EXPORTER_PORT}"]]
"""


@pytest.fixture
def prometheus():
    return Path(os.environ.get("PROMETHEUS") or pytest.skip("tests/find-prometheus found none"))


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


def ask_prometheus(expression):
    address = (f"http://127.0.0.1:{PROMETHEUS_PORT}/api/v1/"
               + ("alerts" if expression is None
                  else "query?" + urllib.parse.urlencode({"query": expression})))
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address) as answer:
        return json.load(answer)["data"]["alerts" if expression is None else "result"]


def test_prometheus_raises_alerts_and_fills_the_dashboard(prometheus, start_daemon, journal, jobs,
                                                          programs, metrics, workdir):
    start_daemon("--metrics-file", metrics)
    (workdir / "prometheus.yml").write_text(PROMETHEUS_CONFIG)
    jobs.start(bed.PYTHON, "-m", "http.server", "--bind=127.0.0.1", EXPORTER_PORT)
    server = jobs.start(prometheus / "prometheus", "--config.file=prometheus.yml",
                        "--storage.tsdb.path=data",
                        f"--web.listen-address=127.0.0.1:{PROMETHEUS_PORT}")
    server.wait_for_output("Server is ready")
    wait_until(lambda: ask_prometheus("mlmon_build_info"), "a scrape")
    assert ask_prometheus(None) == []

    jobs.run(programs("crash"))
    hang = jobs.start(programs("deadlock"), "mutex", env={"MLMON_JOB": 'a"b\\\n'})
    alarm = journal.wait_for("hang", hang.pid)
    wait_until(lambda: len(ask_prometheus(None)) == 2, "two alerts")
    alerts = {alert["labels"]["alertname"]: alert for alert in ask_prometheus(None)}
    assert set(alerts) == {"MlmonJobHangs", "MlmonJobDied"}
    assert alerts["MlmonJobHangs"]["labels"]["job_id"] == alarm["MLMON_JOB"]
    summary = alerts["MlmonJobHangs"]["annotations"]["summary"]
    assert f"mlmon show {alarm['MLMON_ID'][:8]}'" in summary
    jobs.run(prometheus / "promtool", "check", "metrics", input=metrics.read_text(), check=True)
    dashboard = json.loads((PACKAGING / "prometheus/grafana-dashboard.json").read_text())
    for panel in dashboard["panels"]:
        expression = panel["targets"][0]["expr"].replace("$instance", ".*")
        assert ask_prometheus(expression.replace("$__range", "1h")), panel["title"]

    hang.signal(signal.SIGKILL)
    wait_until(lambda: len(ask_prometheus(None)) == 1, "the hang's alert to end")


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
