"""`mlmon list` and `mlmon show`, over entries that the tests write to the journal themselves."""
import json
import os
import shutil
import socket
import struct
import subprocess
import time
from pathlib import Path

import pytest

from harness import bed
from harness.report import objects_in

SOCKET = "/run/systemd/journal/socket"
SHOWN_KEYS = {"id", "fingerprint", "host", "cause", "hang_id", "why", "look", "others", "next",
              "command", "exe", "code", "function", "module", "offset", "build_id", "file", "line",
              "cut", "library", "reason"}


def datagram(fields):
    return b"".join(name.encode() + b"\n" + struct.pack("<Q", len(value.encode()))
                    + value.encode() + b"\n" for name, value in fields.items())


def send(fields):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as journald:
        journald.sendto(datagram(fields), SOCKET)
    subprocess.run(["journalctl", "--sync"], check=True)


def entry(start, report=None, **fields):
    """A crash whose id begins with start."""
    whole_id = start.ljust(32, "0")
    frames = [{"language": "native", "function": "fault(int)", "module": "/opt/libjob.so"},
              {"language": "native", "function": "evaluate", "plumbing": True}]
    process = {"pid": 41, "command": "python train.py", "threads": [{"tid": 41}],
               "stacks": [{"frames": frames}]}
    whole_report = {"format": 1, "id": whole_id, "kind": "crash", "why": f"reason {start}",
                    "processes": [process], **(report or {})}
    return {"SYSLOG_IDENTIFIER": "mlmon", "PRIORITY": "3", "MESSAGE": f"CRASH\nsummary {start}",
            "MLMON_ID": whole_id, "MLMON_KIND": "crash", "MLMON_CONFIDENCE": "certain",
            "MLMON_CAUSE": "null-pointer", "MLMON_PID": "41", "MLMON_UID": "0",
            "MLMON_COMMAND": "python train.py", "MLMON_REPORT": json.dumps(whole_report), **fields}


@pytest.fixture
def three(journal):
    for start in ("aa1", "aa2", "bb3"):
        send(entry(start))
        send({"SYSLOG_IDENTIFIER": "mlmon", "MESSAGE": "a log line, not an incident"})


@pytest.fixture
def listed(mlmon):
    """The first three digits of each id that `list` prints."""
    return lambda *options: [row.split()[2][:3] for row in
                             mlmon("list", "--no-legend", *options).stdout.splitlines()]


def assert_refused(result, status, *words):
    assert (result.returncode, result.stdout) == (status, "")
    [line] = result.stderr.splitlines()
    assert all(word in line for word in words), line


def test_list_has_a_row_for_each_incident(three, mlmon):
    legend, *rows = mlmon("list", "--no-pager", check=True).stdout.splitlines()
    assert legend.split() == """TIME ID KIND CONFIDENCE CAUSE PID USER JOB RANK SEVERITY
                              COMMAND""".split()
    assert len(rows) == 3
    assert rows[0].split()[2:] == ["aa100000", "crash", "certain", "null-pointer", "41", "root",
                                   "-", "-", "alarm", "python", "train.py"]
    assert rows[0].index("python") == legend.index("COMMAND")


def test_count_and_order(three, listed):
    assert listed() == listed("-n", 9) == listed("-n3") == ["aa1", "aa2", "bb3"]
    assert listed("-n", 2) == ["aa2", "bb3"]
    assert listed("-1") == ["bb3"]
    assert listed("-r") == ["bb3", "aa2", "aa1"]
    assert listed("--reverse", "-n2") == ["bb3", "aa2"]


def test_since_and_until(journal, listed):
    send(entry("aa1"))
    send(entry("aa2"))
    between = int(time.time()) + 1
    while time.time() <= between:
        time.sleep(0.05)
    send(entry("bb3"))
    assert listed("--since", f"@{between}") == listed("-n9", "-S", f"@{between}") == ["bb3"]
    assert listed("--until", f"@{between}") == ["aa1", "aa2"]
    assert listed("-1", "-U", f"@{between}") == ["aa2"]
    assert listed("-r", "-U", f"@{between}") == ["aa2", "aa1"]
    assert listed("--since", "-1h") == listed("-S", "yesterday") == ["aa1", "aa2", "bb3"]
    assert listed("--since", "+1h") == listed("--until", "1h ago") == []


def test_an_empty_journal(journal, mlmon):
    assert_refused(mlmon("list"), 1, "no incidents")
    assert_refused(mlmon("show"), 1, "no incidents")
    assert mlmon("list", "--json", check=True).stdout == "[]\n"


@pytest.mark.parametrize("flag", ["--json", "--json=short", "--json=pretty"])
def test_json_is_the_stored_report_with_its_unknown_keys(journal, mlmon, flag):
    entries = [entry("aa1"), entry("bb2", {"later": {"text": "é" * 20000}})]
    for fields in entries:
        send(fields)
    reports = [json.loads(fields["MLMON_REPORT"]) for fields in entries]
    assert json.loads(mlmon("list", flag, check=True).stdout) == reports
    assert json.loads(mlmon("show", flag, check=True).stdout) == reports[-1]


def test_show_takes_the_latest_or_a_prefix(three, mlmon):
    assert "reason bb3" in mlmon("show", check=True).stdout
    assert "reason aa2" in mlmon("show", "AA2", "--json=off", check=True).stdout
    assert_refused(mlmon("show", "aa"), 1, "aa1", "aa2", "type more")
    assert_refused(mlmon("show", "cc"), 1, "'cc'", "mlmon list")


def test_an_id_that_was_written_twice_shows_its_latest_entry(three, mlmon):
    send(entry("aa1", {"why": "found again"}))
    assert "found again" in mlmon("show", "aa1", check=True).stdout


def test_full_shows_what_is_otherwise_hidden(three, mlmon):
    brief, full = mlmon("show").stdout, mlmon("show", "--full").stdout
    for detail in ("evaluate", "fault(int)", "/opt/libjob.so"):
        assert detail in full and detail not in brief


def test_a_report_is_read_past_the_data_threshold(journal, mlmon):
    send(entry("aa1", {"remarks": ["x" * 100_000, "the last remark"]}))
    assert "the last remark" in mlmon("show", check=True).stdout


def test_a_damaged_report_still_shows_its_message(journal, mlmon):
    send(entry("aa1", MLMON_REPORT='{"id": "aa1'))
    shown = mlmon("show", check=True)
    assert shown.stdout == "CRASH\nsummary aa1\n" and "damaged" in shown.stderr
    [report] = json.loads(mlmon("list", "--json").stdout)
    assert report["damaged"] and report["message"] == "CRASH\nsummary aa1"


def test_stored_strings_cannot_drive_the_terminal(journal, mlmon):
    escape = "\x1b[2J\x9b\u202e"
    send(entry("aa1", {"why": escape}, MLMON_COMMAND=escape))
    send(entry("bb2", MESSAGE=escape, MLMON_REPORT=""))
    for arguments in (["list"], ["list", "--json"], ["show", "-n2"], ["show", "-n2", "--json"]):
        output = mlmon(*arguments, check=True).stdout
        assert "[2J" in output and output.replace("\n", "").isprintable()


def test_entries_of_other_users_are_never_shown(journal, jobs, mlmon, listed):
    send(entry("aa1"))
    forged = {**entry("ff9", MESSAGE="forged"), "_UID": "0"}
    jobs.run("logger", "--journald", uid=bed.NOBODY, check=True,
             input="".join(f"{name}={value}\n" for name, value in forged.items()))
    send(entry("bb2"))
    assert "forged" in journal.text()
    assert listed() == listed("-D", "/var/log/journal") == ["aa1", "bb2"]
    assert_refused(mlmon("show", "-D", "/var/log/journal", "ff9"), 1, "no incident")


def test_a_copied_journal(three, workdir, listed):
    copy = workdir / "copy"
    shutil.copytree(next(Path("/var/log/journal").iterdir()), copy)
    send(entry("cc4"))
    assert listed("-D", copy) == listed("--file", copy / "*.journal") == ["aa1", "aa2", "bb3"]


def test_journals_that_cannot_be_read(three, workdir, mlmon):
    (workdir / "notes").write_text("not a journal\n" * 100)
    assert_refused(mlmon("list", uid=bed.NOBODY), 1, "systemd-journal")
    assert_refused(mlmon("show", "-D", "/var/log/journal", uid=bed.NOBODY), 1, "systemd-journal")
    assert_refused(mlmon("list", "--json", "-D", "missing"), 1, "missing", "No such", "-D")
    assert_refused(mlmon("list", "--file", "missing*"), 1, "missing*", "No such", "--file")
    assert_refused(mlmon("list", "--file", "notes"), 1, "notes", "neither a journal file")


@pytest.mark.parametrize("arguments, complaint", [
    ("list --colour", "unknown option --colour"),
    ("list --reverse -xr", "unknown option -x"),
    ("list --no", "several options"),
    ("list --reverse=yes", "takes no value"),
    ("list --since", "--since needs a value"),
    ("list --since someday", "someday"),
    ("list -S today -U yesterday", "later than"),
    ("list -n many", "many"),
    ("list -n -1", "-1"),
    ("list --json=yaml", "yaml"),
    ("list -D a --file b", "not both"),
    ("list aa1", "aa1"),
    ("show aa1 bb2", "bb2"),
])
def test_usage_errors(mlmon, arguments, complaint):
    verb = arguments.split()[0]
    assert_refused(mlmon(*arguments.split()), 2, complaint, f"mlmon {verb} --help")


def test_a_failed_write_is_an_error(three):
    with open("/dev/full", "w") as full:
        result = subprocess.run([bed.MLMON, "list"], stdout=full, stderr=subprocess.PIPE,
                                text=True, env={**os.environ, "LC_ALL": "C"})
    assert result.returncode == 1 and "No space left" in result.stderr


def exported_entries(path):
    """Parses `journalctl -o export`, leaving out the fields that only journald may set."""
    with path.open("rb") as export:
        fields = {}
        for line in export:
            name, is_text, value = line[:-1].partition(b"=")
            if not name:
                yield fields
                fields = {}
                continue
            if not is_text:
                value = export.read(struct.unpack("<Q", export.read(8))[0] + 1)[:-1]
            if not name.startswith(b"_"):
                fields[name.decode()] = value.decode()


def test_entries_of_format_1_are_read_whole(journal, mlmon, listed):
    """The export came from a real daemon. Journals outlive versions, so never make it anew."""
    entries = list(exported_entries(Path(__file__).with_name("format-1.export")))
    for fields in entries:
        send(fields)
    assert {e["MLMON_KIND"] for e in entries} == {"hang", "crash", "load-failure", "recovered"}
    assert listed() == [fields["MLMON_ID"][:3] for fields in entries]

    for fields in entries:
        report = json.loads(fields["MLMON_REPORT"])
        assert json.loads(mlmon("show", "--json", report["id"]).stdout) == report
        shown = mlmon("show", "--full", report["id"], check=True)
        assert shown.stderr == ""
        for item in objects_in(report):
            for key in item.keys() & SHOWN_KEYS:
                assert str(item[key]) in shown.stdout, key
