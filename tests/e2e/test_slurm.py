"""The package and its hooks under a real Slurm, in a guest.

The guest itself is the node of the partition `batch`. The two nodes of `pair` are namespaces in it,
each with its own slurmd and mlmon. The nodes of `spare` have no slurmd: they are only there to be
drained.
"""
import json
import re
import subprocess
from pathlib import Path

import pytest

from harness import bed
from harness.waiting import wait_until

pytestmark = [pytest.mark.guest, pytest.mark.package]

SHARE = Path("/usr/share/mlmon")
HOME = Path("/home/owner")
UID = 1500
SHIPPED = Path("/var/log/mlmon.json")
GPU_FAULT = json.dumps({"id": "3fa9c1d2", "priority": 3, "kind": "gpu-error",
                        "cause": "gpu-off-bus", "gpu_faults": [{"usual_cause": "hardware"}]})

SLURM_CONF = f"""
ClusterName=test
SlurmctldHost=testnode(127.0.0.1)
SlurmUser=slurm
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/slurmd
SlurmctldPidFile=/run/slurmctld.pid
SlurmdPidFile=/run/slurmd.pid
ProctrackType=proctrack/cgroup
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
AuthInfo=cred_expire=30
MessageTimeout=60
ReturnToService=2
JobFileAppend=1
Epilog={SHARE}/hooks/slurm-epilog
NodeName=testnode NodeAddr=127.0.0.1 CPUs=8
SlurmdTimeout=0
NodeName=spare[1-20] NodeAddr=127.0.0.[2-21]
NodeName=left NodeAddr=127.0.0.1 Port=6820 CPUs=2
NodeName=right NodeAddr=127.0.0.1 Port=6821 CPUs=2
PartitionName=pair Nodes=left,right
PartitionName=spare Nodes=spare[1-20]
PartitionName=batch Nodes=testnode Default=YES
PartitionName=debug Nodes=testnode
"""

# Rank 1 takes a lock twice, and rank 0 waits for its answer. A requeued job gets through.
TRAIN = """
import os, socket, sys, threading, time

def load_shard():
    lock = threading.Lock()
    lock.acquire()
    lock.acquire()

address = "\\0job" + os.environ["SLURM_JOB_ID"]
if os.environ["SLURM_PROCID"] == "0":
    server = socket.socket(socket.AF_UNIX)
    server.bind(address)
    server.listen()
    server.accept()[0].recv(1)
else:
    peer = socket.socket(socket.AF_UNIX)
    while peer.connect_ex(address):
        time.sleep(0.2)
    if sys.argv[1] == "hang" and not os.environ.get("SLURM_RESTART_COUNT"):
        load_shard()
    peer.send(b"!")
print("finished")
"""

WORK = """
import time

def train():
    print("READY", flush=True)
    while True:
        sum(range(20000))
        time.sleep(0.05)

train()
"""


# A slurmd in a PID namespace cannot ask systemd for a cgroup, so these track their jobs by procfs.
NODE = """
hostname "$0"
mount -t tmpfs -o mode=755 tmpfs /run/mlmon
mount -t tmpfs tmpfs /var/lib/slurm/slurmd
mlmon daemon &
SLURM_CONF=/etc/slurm/pair/slurm.conf slurmd -D -N "$0"
"""


def run(*argv, check=True, **options):
    result = subprocess.run([str(word) for word in argv], capture_output=True, text=True, **options)
    assert not (check and result.returncode), f"{argv} failed:\n{result.stderr}"
    return result.stdout


def as_owner(*argv, **options):
    return run(*argv, user=UID, group=UID, extra_groups=[], cwd=HOME, **options)


def configure(action=""):
    Path("/etc/mlmon/mlmon.conf.d/test.conf").write_text(f"""
hang-after = 10s
lasting-hang-after = 5s
on-incident-timeout = 2m
on-incident = {SHARE}/hooks/several slurm-comment slurm-drain
on-lasting-hang = {action and f"{SHARE}/hooks/slurm-action {action}"}
""")
    run("systemctl", "reload-or-restart", "mlmon")


def start_log_shipper():
    """As the comment in the recipe says to."""
    main = Path("/etc/syslog-ng/syslog-ng.conf")
    main.write_text(main.read_text()
                    .replace("system();", "systemd-journal(max-field-size(16777216));")
                    .replace("options {", "options { log-msg-size(33554432);", 1))
    run("cp", SHARE / "journal/syslog-ng.conf", "/etc/syslog-ng/conf.d/mlmon.conf")
    run("systemctl", "restart", "syslog-ng")


@pytest.fixture(scope="module", autouse=True)
def cluster():
    run("useradd", "--create-home", "--uid", UID, "owner")
    (HOME / "train.py").write_text(TRAIN)
    (HOME / "work.py").write_text(WORK)
    Path("/etc/hosts").write_text("127.0.0.1 localhost testnode left right\n")
    Path("/etc/slurm/slurm.conf").write_text(SLURM_CONF)
    Path("/etc/slurm/cgroup.conf").write_text("CgroupPlugin=cgroup/v2\n")
    # Slurm resolves no address on a host that has only its loopback.
    run("ip", "address", "add", "192.0.2.1/32", "dev", "lo")
    run("install", "-D", "-m644", SHARE / "systemd/hook-network.conf",
        "/etc/systemd/system/mlmon.service.d/hook-network.conf")
    run("systemctl", "daemon-reload")
    run("systemctl", "stop", "mlmon")
    configure()
    start_log_shipper()
    run("systemctl", "restart", "munge", "slurmctld", "slurmd")
    wait_until(lambda: "idle\n" in run("sinfo", "-h", "-pbatch", "-o%T", check=False),
               "an idle node")


@pytest.fixture(autouse=True)
def logs():
    yield
    print(run("journalctl", "-n60", "-ocat", "-umlmon", "-uslurmd", "-uslurmctld"))
    print(run("sh", "-c", "tail -n 30 slurm-*.out /var/log/slurm/*", cwd=HOME, check=False))
    run("scancel", "--user=owner")


def submit(command, *options):
    return as_owner("sbatch", "--parsable", *options, "--wrap", command).strip()


def submit_ranks(mode, *options):
    return submit(f"srun python3 train.py {mode}", "--ntasks=2", *options)


def field(job, name):
    return run("squeue", "--noheader", "--states=all", f"--jobs={job}", f"--Format={name}:").strip()


def wait_for_state(job, state):
    wait_until(lambda: field(job, "State") == state, f"job {job} to be {state}")


def output_of(job):
    path = HOME / f"slurm-{job}.out"
    return path.read_text() if path.exists() else ""


def incidents(job, kind):
    return json.loads(as_owner("mlmon", "list", "--json", "--job", job, "--kind", kind))


def wait_for_log(text):
    wait_until(lambda: text in run("journalctl", "-tmlmon", "-ocat"), text)


def test_a_healthy_job_is_left_alone():
    configure("cancel")
    job = submit_ranks("work", "--comment=mine")
    wait_for_state(job, "COMPLETED")

    assert output_of(job) == "finished\n" * 2
    assert field(job, "Comment") == "mine"
    assert as_owner("mlmon", "list", "--json", "--job", job) == "[]\n"


def test_the_dry_run_only_logs_and_the_owner_is_told():
    configure("--dry-run requeue")
    job = submit_ranks("hang", "--comment=mine")
    wait_for_log(f"would requeue job {job} in batch")
    wait_until(lambda: field(job, "Comment") != "mine", "the comment")

    [alarm] = [hang for hang in incidents(job, "hang") if hang["priority"] <= 4]
    assert (field(job, "State"), field(job, "RestartCnt")) == ("RUNNING", "0")
    assert field(job, "Comment") == (f"mine [mlmon: hung on testnode ({alarm['cause']}), "
                                     f"see mlmon show {alarm['id'][:8]}]")
    assert as_owner("mlmon", "job").startswith(f"Job {job} ")

    as_owner("scancel", job)
    wait_for_state(job, "CANCELLED")
    told = output_of(job).partition("mlmon on testnode")[2]
    assert re.search(rf"^HANG .* job {job} rank 1\nWhy: .*\nLook: .*load_shard", told, re.M), told
    assert (HOME / f"slurm-{job}.out").stat().st_uid == UID


def test_the_action_requeues_once_and_the_alarm_is_closed():
    configure("--partition debug cancel --partition batch requeue")
    job = submit_ranks("hang")
    wait_for_log(f"requeued job {job} in batch")
    wait_for_state(job, "COMPLETED")

    assert field(job, "RestartCnt") == "1"
    assert output_of(job).count("\nHANG ") == 1 and output_of(job).endswith("finished\n" * 2)
    [alarm] = [hang for hang in incidents(job, "hang") if hang["priority"] <= 4]
    [end] = incidents(job, "ended")
    assert end["hang_id"] == alarm["id"] and "slurmstepd" in end["why"]
    assert json.loads(run("mlmon", "top", "--json"))["open_hangs"] == 0


def test_only_the_hung_task_of_an_array_is_cancelled():
    configure("cancel")
    job = submit("if [ $SLURM_ARRAY_TASK_ID = 2 ]; then srun python3 train.py hang; "
                 "else sleep 1000; fi", "--array=1-2", "--ntasks=2")
    wait_for_log(f"cancelled job {job}_2 ")
    wait_for_state(f"{job}_2", "CANCELLED")

    assert field(f"{job}_1", "State") == "RUNNING"
    assert "load_shard" in as_owner("mlmon", "job", f"{job}_2")
    assert f"job {job}_2 rank 1" in output_of(f"{job}_2")


@pytest.mark.parametrize("state", ["TIMEOUT", "CANCELLED"])
def test_an_end_by_slurm_leaves_its_record(state):
    configure()
    job = submit("python3 work.py", "--time=1" if state == "TIMEOUT" else "--time=10")
    wait_until(lambda: "READY" in output_of(job), "the job's start")
    if state == "CANCELLED":
        as_owner("scancel", job)
    wait_for_state(job, state)

    [kill] = incidents(job, "kill")
    assert "slurmstepd" in kill["why"] and "train (work.py" in kill["look"]
    assert re.search(r"^KILL .*\nWhy: .*slurmstepd.*\n.*\nNext: .*sacct", output_of(job), re.M)


def test_the_epilog_writes_nowhere_that_the_owner_could_not():
    roots = Path("/etc/roots-file")
    roots.write_text("")
    job = submit(f"ln -sf {roots} slurm-$SLURM_JOB_ID.out; python3 -c 'import os; os.abort()'")
    wait_for_state(job, "FAILED")

    assert incidents(job, "crash") and roots.read_text() == ""
    assert "drain" not in run("sinfo", "-h", "-o%T")


@pytest.mark.parametrize("before", [None, "bad fan"])
def test_a_drain_keeps_an_existing_reason(before):
    if before:
        run("scontrol", "update", "NodeName=testnode", "State=DRAIN", f"Reason={before}")
    run(SHARE / "hooks/slurm-drain", input=GPU_FAULT)
    reason = run("sinfo", "-h", "-N", "-pbatch", "-o%E").strip()
    run("scontrol", "update", "NodeName=testnode", "State=RESUME")

    assert reason == (before or "mlmon: gpu-off-bus, incident 3fa9c1d2")


def test_draining_stops_at_a_tenth_of_the_partition():
    def drain(*numbers):
        hooks = [subprocess.Popen([SHARE / "hooks/slurm-drain", f"spare{number}"], text=True,
                                  stdin=subprocess.PIPE, stderr=subprocess.PIPE)
                 for number in numbers]
        for hook in hooks:
            hook.stdin.write(GPU_FAULT)
            hook.stdin.close()
        return [(hook.stderr.read(), hook.wait()) for hook in hooks]

    def drained():
        return run("sinfo", "-h", "-N", "-pspare", "--states=drain", "-o%N").split()

    # Slurm cannot undrain a node whose state it has never known.
    run("scontrol", "update", "NodeName=spare[1-20]", "State=DOWN", "Reason=new")
    run("scontrol", "update", "NodeName=spare[1-20]", "State=RESUME")
    at_once = drain(*range(1, 7))
    stayed = [f"spare{number}" for number, (_, status) in enumerate(at_once, 1) if status == 0]
    print(at_once)
    assert drained() == stayed and len(stayed) <= 2
    assert {status for _, status in at_once} <= {0, 3}
    assert run("sinfo", "-h", "-N", "-pspare", "-o%E").count("mlmon") == len(stayed)

    *_, (said, status) = [drain(number)[0] for number in (7, 8, 9)]
    in_the_end = drained()
    run("scontrol", "update", f"NodeName={','.join(in_the_end)}", "State=UNDRAIN")
    assert (len(in_the_end), status) == (2, 3)
    assert "limit of 10%: mlmon has drained 2 of the 20 nodes of partition spare" in said


def test_shipped_incidents_are_read_whole():
    job = submit("python3 -c 'import os; os.abort()'")
    [crash] = wait_until(lambda: incidents(job, "crash"), "the crash")
    wait_until(lambda: SHIPPED.exists() and crash["id"] in SHIPPED.read_text(), "the shipper")

    for verb in ("list", "show", "job"):
        assert run("mlmon", verb, "--file", SHIPPED) == run("mlmon", verb)


@pytest.fixture
def pair():
    configure()
    folder = Path("/etc/slurm/pair")
    folder.mkdir()
    (folder / "slurm.conf").write_text(SLURM_CONF.replace("proctrack/cgroup", "proctrack/linuxproc")
                                       .replace("slurmd.pid", "slurmd-%n.pid"))
    (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
    run("cp", *bed.TESTS.glob("e2e/python_jobs/ring.*"), folder)
    Path("/etc/mlmon/mlmon.conf.d/ring.conf").write_text(f"rules = {folder}/ring.rules\n")
    for node in ("left", "right"):
        run("systemd-run", f"--unit={node}", "--property=KillSignal=SIGKILL",
            "unshare", "--mount", "--pid", "--uts", "--fork", "--mount-proc",
            "sh", "-c", NODE, node)
    wait_until(lambda: run("sinfo", "-h", "-ppair", "-o%T %D") == "idle 2\n", "two idle nodes")
    yield folder
    print(run("journalctl", "-n30", "-ocat", "-uleft", "-uright"))
    run("systemctl", "thaw", "right", check=False)


def test_live_names_the_culprit_on_the_other_node_and_that_node_once_it_is_frozen(pair):
    job = submit(f"srun python3 {pair}/ring.py 1", "--partition=pair", "--nodes=2", "--ntasks=2")
    wait_until(lambda: output_of(job).count("READY") == 2, "both ranks")
    main = run("systemctl", "show", "--value", "--property=MainPID", "left").strip()
    [init] = Path(f"/proc/{main}/task/{main}/children").read_text().split()

    def ask_on_left(uid, timeout):
        return run("nsenter", f"--target={init}", "--mount", "--pid", "--uts", f"--setuid={uid}",
                   f"--setgid={uid}", "mlmon", "job", job, "--live", f"--timeout={timeout}",
                   check=False)

    wait_until(lambda: "2 of 2 ranks" in ask_on_left(UID, "2m"), "both daemons to know their rank")
    for uid in (UID, 0):
        text = ask_on_left(uid, "2m")
        print(text)
        assert re.search(r"^Odd: +rank 1 on right, .*\nWhy: .*all_reduce.*\nLook: +load_shard",
                         text, re.M)

    run("systemctl", "freeze", "right")
    text = ask_on_left(UID, "40s")
    print(text)
    assert "1 of 2 ranks" in text and "\nNo answer: right\n" in text
