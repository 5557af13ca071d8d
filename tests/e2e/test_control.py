"""Ordinary users see what is theirs through the service, and no client can hold it up."""
import json
import signal
import socket
from pathlib import Path

import pytest

from harness import bed, report
from harness.waiting import DEADLINE_S, wait_until

ALICE, BOB, ADMIN = 61001, 61002, 61003
SOCKET = "/run/mlmon/control"

ASK = f"""
import socket, sys
client = socket.socket(socket.AF_UNIX)
client.connect("{SOCKET}")
client.sendall(sys.argv[1].encode() + b"\\n")
print(client.makefile().read())
"""

IMPOSTOR = f"""
import os, signal, socket
os.makedirs(os.path.dirname("{SOCKET}"), exist_ok=True)
server = socket.socket(socket.AF_UNIX)
server.bind("{SOCKET}")
os.setuid({BOB})
server.listen()
print("listening", flush=True)
signal.pause()
"""

HOARD = f"""
import socket, sys
clients = [socket.socket(socket.AF_UNIX) for _ in range(30)]
for client in clients:
    client.connect("{SOCKET}")
print(clients[-1].recv(100).decode(), "READY")
sys.stdin.readline()
"""

UNDUMPABLE = """
import ctypes, sys
ctypes.CDLL(None).prctl(4, 0, 0, 0, 0)
print("READY")
sys.stdin.readline()
"""


@pytest.fixture
def ask(jobs):
    """Sends one request as a user, and returns the refusal and the body."""
    def send(uid, **request):
        answer = jobs.run("/usr/bin/python3", "-c", ASK, json.dumps(request), uid=uid, check=True)
        refusal, _, body = answer.stdout.partition("\n")
        return refusal, None if refusal else json.loads(body)

    return send


@pytest.fixture
def hangs(start_daemon, journal, jobs, programs):
    """The incident of one deadlock for each of two users."""
    start_daemon("--admin-group", ADMIN)
    started = {uid: jobs.start(programs("deadlock"), "mutex", uid=uid) for uid in (ALICE, BOB)}
    return {uid: journal.wait_for("hang", job.pid) for uid, job in started.items()}


@pytest.mark.parametrize("user, other", [(ALICE, BOB), (BOB, ALICE)])
def test_neither_user_sees_the_other(user, other, hangs, ask, mlmon):
    own, foreign = hangs[user], hangs[other]

    node = ask(user, kind="node")[1]
    assert {row["uid"] for row in node["rows"]} == {user}
    assert [row["state"] for row in node["rows"] if row["pid"] == own.pid] == ["deadlock"]
    assert [incident["id"] for incident in node["incidents"]] == [own["MLMON_ID"]]
    assert ask(user, kind="incident", id=own["MLMON_ID"])[1] == own.report
    assert ask(user, kind="incident", id=foreign["MLMON_ID"])[1] is None

    assert json.loads(mlmon("list", "--json", uid=user, check=True).stdout) == [own.report]
    assert "update_model" in mlmon("show", own["MLMON_ID"][:8], uid=user, check=True).stdout
    hidden = mlmon("show", foreign["MLMON_ID"], uid=user)
    assert (hidden.returncode, hidden.stdout) == (1, "")

    dumped = json.loads(mlmon("dump", "--json", own.pid, uid=user, check=True).stdout)
    assert "update_model" in report.functions(dumped)
    refused = mlmon("dump", foreign.pid, uid=user)
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "no live process of yours" in refused.stderr


def test_the_admin_group_sees_everything_but_variables(hangs, ask, mlmon):
    assert {ALICE, BOB, 0} <= {row["uid"] for row in ask(ADMIN, kind="node")[1]["rows"]}
    assert len(json.loads(mlmon("list", "--json", uid=ADMIN, check=True).stdout)) == 2
    assert "update_model" in mlmon("dump", hangs[BOB].pid, uid=ADMIN, check=True).stdout
    refused = mlmon("dump", "--locals", hangs[BOB].pid, uid=ADMIN)
    assert refused.returncode == 1 and "runs no Python" not in refused.stderr


def test_own_process_that_is_not_dumpable(daemon, jobs, mlmon):
    job = jobs.start("/usr/bin/python3", "-c", UNDUMPABLE, uid=ALICE).ready()

    def refusal():
        result = mlmon("dump", job.pid, uid=ALICE)
        assert (result.returncode, result.stdout) == (1, "")
        return "not dumpable" in result.stderr

    wait_until(refusal, "the refusal")


@pytest.mark.core
def test_only_a_dumpable_process_shows_its_crash(daemon, journal, jobs, programs, mlmon):
    secretive = jobs.start("/usr/bin/python3", "-c", UNDUMPABLE, uid=ALICE).ready()
    secretive.signal(signal.SIGSEGV)
    ordinary = jobs.start(programs("crash"), uid=ALICE)

    assert journal.wait_for("crash", secretive.pid)["MLMON_PRIVILEGED"] == "1"
    visible = journal.wait_for("crash", ordinary.pid)
    assert json.loads(mlmon("list", "--json", uid=ALICE, check=True).stdout) == [visible.report]


def test_a_setuid_program_is_not_its_callers_to_see(daemon, journal, jobs, programs, mlmon, ask):
    program = programs("deadlock", copy_as="setuid")
    program.chmod(0o4755)
    job = jobs.start(program, "mutex", uid=ALICE)

    assert journal.wait_for("hang", job.pid)["MLMON_PRIVILEGED"] == "1"
    assert json.loads(mlmon("list", "--json", uid=ALICE, check=True).stdout) == []
    assert ask(ALICE, kind="node")[1]["incidents"] == []
    assert mlmon("dump", job.pid, uid=ALICE).returncode == 1


@pytest.mark.parametrize("request_bytes, complaint", [
    (b"hello\n", "not a JSON object"),
    (b'{"kind": 7}\n', "not a JSON object"),
    (b'{"kind": "reboot"}\n', "does not know"),
    (b"x" * 1024, "at most"),
], ids=["text", "wrong-type", "unknown", "long"])
def test_malformed_request(request_bytes, complaint, daemon):
    with socket.socket(socket.AF_UNIX) as client:
        client.settimeout(DEADLINE_S)
        client.connect(SOCKET)
        client.sendall(request_bytes)

        assert complaint in client.makefile().readline()


def test_silent_clients_hold_up_nobody(daemon, journal, jobs, programs, ask):
    hoarder = jobs.start("/usr/bin/python3", "-c", HOARD, uid=BOB).ready()
    job = jobs.start(programs("deadlock"), "mutex", uid=ALICE)

    assert "too many" in hoarder.output
    assert journal.wait_for("hang", job.pid).is_alarm
    assert ask(ALICE, kind="node")[1]["open_hangs"] == 1


def test_with_no_service_users_are_told(mlmon):
    result = mlmon("dump", 1, uid=ALICE)

    assert result.returncode == 1
    assert "mlmon daemon" in result.stderr


def test_socket_left_by_a_killed_daemon(jobs, start_daemon, ask):
    killed = jobs.start(bed.MLMON, "daemon")
    wait_until(lambda: socket.socket(socket.AF_UNIX).connect_ex(SOCKET) == 0, "the socket")
    killed.signal(signal.SIGKILL)
    killed.wait()

    start_daemon()
    assert ask(ALICE, kind="node")[1]["is_own_only"]


def test_second_dump_has_the_same_names_until_debug_files_come(daemon, jobs, mlmon, programs):
    program = programs("parked", copy_as="parked")
    jobs.run("objcopy", "--only-keep-debug", program, "later.debug", check=True)
    jobs.run("objcopy", "--strip-all", "--add-gnu-debuglink=later.debug", program, check=True)
    hidden = program.with_name("later.debug").rename(program.with_name("hidden"))
    job = jobs.start(program).ready()
    daemon.settle()

    def stacks():
        return json.loads(mlmon("dump", "--json", job.pid, check=True).stdout)["stacks"]

    first = stacks()
    assert stacks() == first and "qsort" in str(first) and "grow_frames" not in str(first)
    hidden.rename(hidden.with_name("later.debug"))
    assert "grow_frames" in str(stacks())


def test_client_in_another_pid_namespace_does_not_mix_up_pids(start_daemon, jobs):
    start_daemon()
    inside = ["unshare", "--pid", "--fork", "--mount-proc", bed.MLMON]
    top, dump = jobs.start(*inside, "top", "--once"), jobs.start(*inside, "dump", 1)

    assert top.wait() == 0
    [first] = [row for row in top.output.splitlines() if row.split()[:2] == ["1", "root"]]
    assert "--once" not in first
    assert dump.wait() == 0 and "mlmon dump 1" in dump.output


def test_socket_of_another_user_than_root_is_not_trusted(jobs, mlmon):
    Path(SOCKET).unlink(missing_ok=True)
    jobs.start(bed.PYTHON, "-c", IMPOSTOR).wait_for_output("listening")

    result = mlmon("top", "--once")
    Path(SOCKET).unlink()
    assert result.returncode == 1 and "is not run by root" in result.stderr


def test_row_has_no_incident_of_an_earlier_holder_of_its_pid(daemon, journal, jobs, programs, ask):
    pid = 30_001
    jobs.run(programs("as_pid"), pid, 0, programs("crash"))
    journal.wait_for("crash", pid)
    jobs.start(programs("as_pid"), pid, 0, programs("load"), "wait").ready()
    daemon.settle()

    [row] = [row for row in ask(0, kind="node")[1]["rows"] if row["pid"] == pid]
    assert row["comm"] == "load" and "incident_id" not in row
