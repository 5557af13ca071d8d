"""Incidents of many hosts: `mlmon job`, and the filters and groups of `mlmon list`."""
import json

import pytest

from harness import bed, journal_remote
from harness.waiting import wait_until
from test_list_show import assert_refused, entry, send

COLLECTOR = "127.0.0.1:19532"
ALARM = 4

TORCH_JOB = """
import os, threading, torch, torch.distributed as dist
dist.init_process_group("gloo")
dist.barrier()
def load_shard():
    threading.Event().wait()
os.write(1, b"READY %d\\n" % dist.get_rank())
if dist.get_rank() == 2:
    load_shard()
dist.all_reduce(torch.ones(4))
"""

LAUNCHER = """
import os, subprocess, sys
command = [os.environ["ML_PYTHON"], "-c", os.environ["TORCH_JOB"]]
for rank in [subprocess.Popen(command, env={**os.environ, "RANK": rank, "MLMON_JOB": "8841"})
             for rank in sys.argv[1:]]:
    rank.wait()
"""

# The daemon starts late, so that ranks which wait for a slow import leave no record of that.
HOST = f"""
echo "$0" >/proc/sys/kernel/hostname
{bed.PYTHON} -c "$LAUNCHER" "$@" &
read -r
"$MLMON" daemon --hang-after 2s &
daemon=$!
until "$MLMON" list --job 8841 2>/dev/null; do kill -0 $daemon && sleep 0.2 || exit; done
"$UPLOAD" --url=http://{COLLECTOR} --follow=no || exit
echo UPLOADED
wait
"""


def start_host(jobs, name, *ranks):
    """A sandbox in all but the network: the hosts share the loopback of the test's own."""
    return jobs.start(
        "unshare", "--mount", "--pid", "--uts", "--fork", "--mount-proc", "--kill-child",
        bed.TESTS / "sandbox", "--entered", "bash", "-c", HOST, name, *ranks, cwd="/",
        env={"MLMON": str(bed.MLMON), "UPLOAD": str(journal_remote.UPLOAD), "no_proxy": "*",
             "LAUNCHER": LAUNCHER, "TORCH_JOB": TORCH_JOB, "WORLD_SIZE": "3",
             "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": "29500", "GLOO_SOCKET_IFNAME": "lo"})


@pytest.mark.needs("ML_PYTHON", str(journal_remote.REMOTE))
def test_job_names_the_stuck_rank_and_its_host(jobs, mlmon, workdir):
    collected = workdir / "remote"
    collected.mkdir()
    jobs.start(journal_remote.REMOTE, f"--listen-http={COLLECTOR}", f"--output={collected}")
    alpha, beta = start_host(jobs, "alpha", 0, 1), start_host(jobs, "beta", 2)
    for rank, host in enumerate((alpha, alpha, beta)):
        host.wait_for_output(f"READY {rank}")
    wait_until(lambda: COLLECTOR in jobs.run("ss", "-ltn").stdout, "the collector")
    for host in (alpha.proceed(), beta.proceed()):
        host.wait_for_output("UPLOADED")

    def run(*arguments):
        return mlmon(*arguments, "-D", collected).stdout

    wait_until(lambda: "records of 3 of 3 ranks, from 2 hosts" in run("job", 8841), "all ranks")
    text = run("job", 8841)
    print(text)
    assert "Odd:       rank 2 on beta," in text
    assert "has not come to all_reduce 2 of group 0, in which 2 other ranks wait" in text
    assert len([found for found in json.loads(run("list", "--json"))
                if found["priority"] <= ALARM]) in (1, 2)
    job = json.loads(run("job", 8841, "--json"))
    frames = {branch["of"]["ranks"]: " ".join(branch["frames"]) for branch in job["tree"]}
    assert "load_shard" in frames["2"] and "all_reduce" in frames["0-1"]
    assert (job["odd"]["host"], job.get("missing")) == ("beta", None)
    assert run("list").split()[:3] == ["TIME", "HOST", "ID"]
    assert {found["host"] for found in json.loads(run("list", "--host=alpha", "--json"))} == {
        "alpha"}


@pytest.fixture
def two_users(journal):
    send(entry("aa1", MLMON_JOB="7", MLMON_FINGERPRINT="f1"))
    send(entry("bb2", MLMON_JOB="7", MLMON_FINGERPRINT="f2", MLMON_UID=str(bed.NOBODY)))
    send(entry("cc3", MLMON_JOB="8", MLMON_FINGERPRINT="f2", MLMON_UID=str(bed.NOBODY),
               MLMON_REPEATS="5"))


def ids(result):
    return [incident["id"][:3] for incident in json.loads(result.stdout)]


def test_filters_narrow_the_list(two_users, mlmon):
    assert ids(mlmon("list", "--json", "--job=7")) == ["aa1", "bb2"]
    assert ids(mlmon("list", "--json", "--job=7", "--user=Nobody")) == ["bb2"]
    assert ids(mlmon("list", "--json", "--user=0", "--kind=crash", "--host=testnode")) == ["aa1"]
    assert "reason bb2" in mlmon("show", "--job=7").stdout
    assert_refused(mlmon("list", "--kind=hang"), 1, "no incidents match")
    assert_refused(mlmon("list", "--host=other"), 1, "no incidents match")
    assert_refused(mlmon("list", "--kind=hung"), 2, "hang, crash")
    assert_refused(mlmon("list", "--user=no-such"), 2, "no-such")


def test_filters_show_a_user_nobody_elses_incidents(two_users, daemon, mlmon):
    assert ids(mlmon("list", "--json", "--job=7", uid=bed.NOBODY)) == ["bb2"]
    assert ids(mlmon("list", "--json", "--user=root", uid=bed.NOBODY)) == []
    assert mlmon("job", 7, uid=bed.NOBODY).stdout.startswith(f"Job 7 of uid {bed.NOBODY}")


def test_groups_count_repeats(two_users, mlmon):
    groups = json.loads(mlmon("list", "--group", "--json").stdout)
    assert [(group["fingerprint"], group["incidents"], group["hosts"]) for group in groups] == [
        ("f2", 6, ["testnode"]), ("f1", 1, ["testnode"])]
    assert groups[0]["first_us"] < groups[0]["last_us"]
    assert mlmon("list", "--group", "--no-legend").stdout.split()[:4] == [
        "f2", "6", "1", "(testnode)"]


def test_job_refuses_what_it_cannot_answer(two_users, mlmon):
    assert_refused(mlmon("job", 7), 1, f"uids 0 and {bed.NOBODY}", "--user")
    assert mlmon("job", 7, "--user=root").stdout.startswith("Job 7 of uid 0")
    assert_refused(mlmon("job", 9), 1, "no incidents of job '9'")
    assert_refused(mlmon("job", 7, "--pid=41"), 2, "not both")
    assert_refused(mlmon("job", 7, "--host=testnode"), 2, "--host")
