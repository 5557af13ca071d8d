"""Runs each folder of tests/cases and holds the journal against its case.ini."""
import configparser
import os
import re
import shutil

import pytest

from harness import bed, pythons, recordings
from harness.waiting import wait_until

CONFIDENCE = ["unproved", "likely", "certain"]
SUPPORT = str(bed.TESTS / "cases/support")
# Blind cases were written for a hang-after of 3 s, and name no cause, confidence or notes.
IS_BLIND = os.environ.get("CASES") == "blind"
CASES = bed.TESTS / ("blind" if IS_BLIND else "cases")
SETTINGS = ["--hang-after", "3s"] if IS_BLIND else []


def in_any(functions, name):
    return any(name in function for function in functions)


def summary(incident):
    return "\n".join(incident.message.splitlines()[1:5])


# For each key of [expect]: does the incident meet one of its comma-separated values?
CHECKS = {
    "kind": lambda incident, kind: incident.kind == kind,
    "cause": lambda incident, cause: incident["MLMON_CAUSE"] == cause,
    "blames": lambda incident, rank: incident.fields.get("MLMON_RANK") == rank,
    "native": lambda incident, name: in_any(incident.functions("native"), name),
    "kernel": lambda incident, name: in_any(incident.functions("kernel"), name),
    "python": lambda incident, name:
        name in [function.rpartition(".")[2] for function in incident.functions("python")],
    "report": lambda incident, pattern: re.search(pattern, incident["MLMON_REPORT"]),
    "says": lambda incident, pattern: re.search(pattern, summary(incident), re.IGNORECASE),
    "never": lambda incident, pattern: not re.search(pattern, summary(incident), re.IGNORECASE),
    "confidence": lambda incident, least:
        CONFIDENCE.index(incident["MLMON_CONFIDENCE"]) >= CONFIDENCE.index(least),
}


def split(values):
    return [value.strip() for value in values.split(",") if value.strip()]


def is_replayed(name, case):
    """The unit tests replay its recording."""
    return (name.startswith(("hang-", "healthy-")) and not case["job"].getboolean("core")
            and (bed.TESTS / "recordings" / f"{name}.json").exists())


def read_cases():
    for path in sorted(CASES.rglob("case.ini")):
        case = configparser.ConfigParser(interpolation=None)
        case.read(path)
        needs = split(case["job"].get("needs", ""))
        marks = [pytest.mark.needs(*needs)]
        marks += [pytest.mark.gpu, pytest.mark.slow] if bed.GPU_NEEDS & set(needs) else []
        marks += [getattr(pytest.mark, marker) for marker in ("core", "guest")
                  if case["job"].getboolean(marker)]
        name = str(path.parent.relative_to(CASES))
        marks += [pytest.mark.slow] if is_replayed(name, case) else []
        yield pytest.param(name, dict(case["job"]), dict(case["expect"]), id=name, marks=marks)


@pytest.mark.parametrize("name, setup, expect", list(read_cases()))
def test_case(name, setup, expect, start_daemon, journal, jobs, workdir, tmp_path):
    limits = [f"--{key}={setup[key]}" for key in ("hang-after", "stall-after") if key in setup]
    daemon = start_daemon(*SETTINGS, *limits, env={"MLMON_RECORD": str(tmp_path)})
    for folder in (CASES / name, bed.BUILD / "tests/cases" / name):
        if folder.exists():
            shutil.copytree(folder, workdir, dirs_exist_ok=True)
    command = setup["run"]
    assert IS_BLIND or expect["kind"] == "none" or "cause" in expect
    assert IS_BLIND or expect["kind"] != "hang" or "confidence" in expect
    if expect["kind"] == "crash" and "python" in expect:
        pythons.introduce(bed.ML_PYTHON if "ML_PYTHON" in command else bed.PYTHON, daemon, jobs)
    scheduler = {} if setup.get("batch") == "no" else {"SLURM_JOB_ID": "8841"}
    job = jobs.start("bash", "-c", command,
                     env={**scheduler,
                          "PYTHON": bed.PYTHON, "SUPPORT": SUPPORT, "PYTHONPATH": SUPPORT})
    wait_until(lambda: "READY" in job.output or not job.is_running, f"{name} to start")

    if expect["kind"] == "none":
        if not IS_BLIND and expect.get("examined") != "no":
            wait_until(lambda: recordings.read(tmp_path, journal), "an examination")
        if "stall-after" in setup or not job.is_running:
            daemon.settle(rounds=2)
        else:
            daemon.settle_past_stall_after()
        recordings.keep(name, tmp_path, journal)
        assert journal.alarms() == []
        notes = {incident["MLMON_CAUSE"] for incident in journal.incidents()}
        assert IS_BLIND or notes <= set(split(expect["notes"]))
        assert job.is_running or job.wait() == 0
        return

    # A note may come before the alarm.
    is_note = expect.get("confidence") == "unproved"
    is_alarm = expect["kind"] == "hang" and not is_note and not IS_BLIND
    incident = journal.wait_for_alarm() if is_alarm else journal.wait_for(expect["kind"])
    if expect["kind"] == "hang":
        wait_until(lambda: recordings.read(tmp_path, journal, glances=True), "a recording")
        recordings.keep(name, tmp_path, journal, incident)
    unmet = [f"{key}: {value}" for key, values in expect.items() for value in split(values)
             if not CHECKS[key](incident, value)]
    daemon.settle()
    assert unmet == []
    assert len(journal.alarms()) <= (0 if is_note else 1)


def test_each_cause_of_a_hang_is_documented_and_has_a_case():
    page = (bed.TESTS.parent / "docs/causes.md").read_text()
    rows = re.findall(r"^\| (`.*?) \|", page.split("## Hangs")[1].split("\n##")[0], re.MULTILINE)
    documented = set(re.findall(r"`([a-z-]+)`", " ".join(rows)))
    expected = {case.values[2]["cause"] for case in read_cases()
                if case.values[2]["kind"] == "hang"}

    assert documented == expected
