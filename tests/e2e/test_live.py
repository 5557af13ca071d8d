"""`mlmon job --live` across hosts, each of which is a sandbox with a daemon of its own."""
import json
import shutil
from pathlib import Path

import pytest

from harness import bed
from harness.waiting import wait_until
from test_alerting import script
from test_list_show import assert_refused

HOST = f"""
echo "$0" >/proc/sys/kernel/hostname
cp -r /proc/self/cwd/. /run/work && cd /run/work && mkdir -p etc/mlmon && cp /etc/machine-id etc
echo "rules = $PWD/ring.rules" >etc/mlmon/mlmon.conf
mount -t overlay overlay -o lowerdir=$PWD/etc:/etc /etc
for rank; do
    RANK=$rank setpriv --reuid={bed.NOBODY} --regid={bed.NOBODY} --clear-groups \\
        timeout 1h $JOB &
done
"$MLMON" daemon &
echo $! >/run/daemon.pid
until "$MLMON" top --json 2>/dev/null | grep -q '"rank"'; do sleep 0.1; done
echo UP
wait
"""

RANKS = {"alpha": "01", "beta": "2"}

GLOO_JOB = """
import os, sys, time, torch, torch.distributed as dist
dist.init_process_group("gloo")
os.write(1, b"READY %d\\n" % dist.get_rank())
while True:
    time.sleep(0.3 if str(dist.get_rank()) in sys.argv[1:] else 0.05)
    dist.all_reduce(torch.ones(4))
"""

# As ssh does, it hands the command to a shell there.
ENTER = """
host=$1; shift
exec nsenter --target "$(cat $host.pid)" --mount --pid --uts $AS sh -c "$*"
"""
AS_OWNER = {"AS": f"--setuid={bed.NOBODY} --setgid={bed.NOBODY}"}

KUBECTL = """
case $1 in
get) printf 'mlmon mlmon-%s %s\\n' alpha alpha beta beta ;;
exec) pod=$4; shift 6; exec ./enter "${pod#mlmon-}" "$MLMON" "$@" ;;
esac
"""


@pytest.fixture
def start_hosts(jobs, workdir):
    """Ranks 0 and 1 of job 8841 run on alpha, and rank 2 on beta."""
    for name in ("ring.py", "ring.rules"):
        shutil.copy(bed.TESTS / "e2e/python_jobs" / name, workdir)
    (workdir / "gloo.py").write_text(GLOO_JOB)
    script(workdir, ENTER, "enter")
    script(workdir, KUBECTL, "kubectl")

    def start(command):
        variables = {"MLMON": str(bed.MLMON), "JOB": command, "MLMON_JOB": "8841",
                     "WORLD_SIZE": "3", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": "29500",
                     "GLOO_SOCKET_IFNAME": "lo"}
        hosts = {}
        for name, ranks in RANKS.items():
            hosts[name] = jobs.start(
                "unshare", "--mount", "--pid", "--uts", "--fork", "--mount-proc", "--kill-child",
                bed.TESTS / "sandbox", "--entered", "bash", "-c", HOST, name, *ranks, env=variables)
        for name, ranks in RANKS.items():
            host = hosts[name]
            for word in ("UP", *(f"READY {rank}" for rank in ranks)):
                host.wait_for_output(word)
            (workdir / f"{name}.pid").write_text(
                Path(f"/proc/{host.pid}/task/{host.pid}/children").read_text().split()[0])

    return start


@pytest.fixture
def ask(mlmon, workdir):
    def run(*options, env=None):
        variables = {"PATH": f"{workdir}:/usr/bin:/bin", "MLMON": str(bed.MLMON), **(env or {})}
        return mlmon("job", 8841, "--live", *options, env=variables)

    return run


def test_the_culprit_is_named_with_its_host_and_line(start_hosts, ask):
    start_hosts(f"{bed.PYTHON} ring.py 2")
    each = ["--hosts", "alpha,beta", "--via", "./enter {}"]
    as_pdsh = ["--via",
               'all() { for h in alpha beta; do ./enter $h "$@" | sed "s/^/$h: /"; done; }; all']
    wait_until(lambda: "3 of 3 ranks" in ask(*each).stdout, "the daemons to know all ranks")

    for options, env in ((each, {}), (each, AS_OWNER), (as_pdsh, {}), (["--via", "kubectl"], {})):
        lines = ask(*options, env=env).stdout.splitlines()
        assert lines[0] == f"Job 8841 of uid {bed.NOBODY}: answers of 3 of 3 ranks, from 2 hosts"
        assert lines[1].startswith("Odd:       rank 2 on beta, pid ")
        assert lines[2].endswith("has not come to the all_reduce, in which 2 other ranks wait")
        assert lines[3].startswith("Look:      load_shard (ring.py:")
    job = json.loads(ask(*each, "--json").stdout)
    assert (job["cause"], job["odd"]["host"], job["odd"]["rank"]) == ("rank-absent", "beta", "2")


def test_a_node_that_does_not_answer_is_named(start_hosts, ask, jobs):
    start_hosts(f"{bed.PYTHON} ring.py 2")
    jobs.run("./enter", "beta", "kill -STOP $(cat /run/daemon.pid)", check=True)

    def answer():
        # Root would read the ranks without the service.
        result = ask("--hosts", "alpha,beta", "--via", "./enter {}", "--timeout", "5s", "--json",
                     env=AS_OWNER)
        job = json.loads(result.stdout or "{}")
        return job.get("rank_count") == 2 and job

    job = wait_until(answer, "alpha's answer")
    assert (job["silent_hosts"], job["missing"][0]["ranks"]) == (["beta"], "2")
    assert "odd" not in job and "does not answer" in job["next"]


@pytest.mark.needs("ML_PYTHON")
def test_a_job_that_works_has_no_culprit(start_hosts, ask):
    start_hosts(f"{bed.ML_PYTHON} gloo.py")

    text = ask("--hosts", "alpha,beta", "--via", "./enter {}").stdout
    assert "the job is making progress" in text and "Odd:       none" in text


@pytest.mark.needs("ML_PYTHON")
def test_a_late_rank_on_another_host_is_named(start_hosts, ask):
    start_hosts(f"{bed.ML_PYTHON} gloo.py 2")

    text = ask("--hosts", "alpha,beta", "--via", "./enter {}").stdout
    assert "Odd:       rank 2 on beta" in text and "steadily late" in text


def test_with_no_cluster_this_node_is_asked(daemon, jobs, ask, mlmon):
    job = jobs.start(bed.PYTHON, "-c", "input('READY')",
                     env={"MLMON_JOB": "8841", "RANK": "0", "WORLD_SIZE": "2"}).ready()

    text = wait_until(lambda: ask().stdout, "the service to know the job")
    assert "1 of 2 ranks" in text and "only this node was asked" in text
    assert f"=== rank 0; pid {job.pid}\n" in mlmon("dump", "--job", "8841").stdout
    assert_refused(mlmon("dump", "--job", "other"), 1, "no job on this node has the id 'other'")
    assert_refused(mlmon("job", "other", "--live"), 1, "no node has a live job 'other'")


def rank(number, enqueued, completed, **more):
    """As a node's answer has it, with one group of two."""
    group = {"backend": "nccl", "name": "0", "members": "0-1", "size": 2, "has_enqueued": True,
             "has_completed": True, "enqueued": enqueued, "completed": completed}
    return {"rank": str(number), "rank_number": number, "pid": 100 + number, "world_size": 2,
            "groups": [group], "place": {"tid": 1, "is_on_gpu": enqueued > completed},
            "waited_ms": 90_000 * (enqueued - completed), "frames": ["step"], **more}


@pytest.fixture
def judge(ask, workdir):
    def run(**hosts):
        answers = [json.dumps({"host": host, "process_count": 1, "ranks": ranks})
                   for host, ranks in hosts.items()]
        (workdir / "answers").write_text("".join(f"mlmon-live {index} 0 1 |{answer}|\n"
                                                 for index, answer in enumerate(answers)))
        return ask("--via", "cat answers; :")

    return run


def test_a_heartbeat_in_another_group_hides_no_hang(judge):
    text = judge(a=[rank(0, 21, 20, has_moved=True, moved_groups=["1"]), rank(1, 20, 20)]).stdout
    assert "Odd:       rank 1 on a" in text and "other collectives of the job still finish" in text

    text = judge(a=[rank(0, 21, 20), rank(1, 20, 20, has_moved=True, moved_groups=["0"])]).stdout
    assert "making progress" in text


def test_runs_with_one_name_are_not_mixed(judge):
    stuck = [rank(0, 21, 20, rendezvous="b:1"), rank(1, 20, 20, rendezvous="b:1")]
    text = judge(a=[rank(number, 9, 9, rendezvous="a:1") for number in (0, 1)], b=stuck).stdout
    assert "Odd:       rank 1 on b" in text and "several runs have this name" in text

    assert_refused(judge(a=stuck, b=stuck), 1, "several runs have the name '8841'")


def test_an_answer_that_is_too_large_is_left_out(judge):
    assert "too large" in judge(a=[{}] * 300_000).stderr


def test_the_owner_gets_none_of_roots_secrets_and_a_command_of_yours_gets_all(ask, workdir):
    script(workdir, f"echo 8841 {bed.NOBODY} {bed.NOBODY} alpha", "squeue")
    script(workdir, 'echo "uid $(id -u), token $SLURM_JWT."', "srun")

    assert f"uid {bed.NOBODY}, token ." in ask(env={"SLURM_JWT": "made-up"}).stderr
    assert "uid 0, token made-up." in ask("--via", "./srun", env={"SLURM_JWT": "made-up"}).stderr


def test_another_users_job_of_that_name_can_be_left_out(daemon, jobs, ask):
    variables = {"MLMON_JOB": "8841", "RANK": "0", "WORLD_SIZE": "2"}
    for uid in (0, bed.NOBODY):
        jobs.start("setpriv", f"--reuid={uid}", bed.PYTHON, "-c", "input('READY')",
                   env=variables).ready()

    wait_until(lambda: "choose one with --user" in ask().stderr, "the service to know both")
    assert f"Job 8841 of uid {bed.NOBODY}:" in ask("--user", str(bed.NOBODY)).stdout


@pytest.mark.parametrize("arguments, status, words", [
    (["job", "7", "--via", "ssh a"], 2, "need --live"),
    (["job", "7", "--live", "-D", "."], 2, "reads no journal"),
    (["job", "7", "--live", "--via", "ssh {}"], 2, "needs --hosts"),
    (["job", "$(id)", "--live", "--hosts", "a"], 2, "only letters"),
    (["job", "7", "--live", "--timeout", "soon"], 2, "not a duration"),
    (["job", "7", "--live", "--hosts", "a[1-"], 1, "a [ has no ]"),
    (["job", "7", "--live", "--hosts", "a[1-2]", "--via", "false {}"], 1, "first of them is a1"),
    (["list", "--live"], 2, "only job takes"),
])
def test_a_bad_request_gets_one_line(mlmon, arguments, status, words):
    assert_refused(mlmon(*arguments), status, words)
