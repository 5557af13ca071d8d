"""What the samples that the daemon always takes give: notes, `top` and a failure's last minutes."""
import json
import re
import signal

import pytest

from harness import bed
from harness.waiting import wait_until

# A slice then lasts half a second.
QUICK = ("--stall-after", "5s")

LATE_RANK = """
import time, torch, torch.distributed as dist
def decode_images():
    time.sleep(0.2 if dist.get_rank() else 0.02)
dist.init_process_group("gloo")
print("READY", flush=True)
for step in range(10**9):
    decode_images()
    dist.all_reduce(torch.ones(4))
"""


@pytest.fixture
def late_ranks(jobs, workdir):
    (workdir / "late.py").write_text(LATE_RANK)
    ranks = [jobs.start(bed.ML_PYTHON, "late.py", env={
        "RANK": str(rank), "WORLD_SIZE": "2", "SLURM_JOB_ID": "77", "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": "29511", "GLOO_SOCKET_IFNAME": "lo"}) for rank in range(2)]
    return [rank.ready() for rank in ranks]


def rows(mlmon):
    return json.loads(mlmon("top", "--json").stdout)["rows"]


def test_a_job_that_slows_down_is_noted_and_one_that_moves_on_is_not(
        start_daemon, start_steps, journal, workdir, mlmon):
    daemon = start_daemon(*QUICK)
    slowing = ["plain", "zip", "islice", "thread", "child"]
    started = {shape: start_steps(shape) for shape in ["two-loops", *slowing]}
    daemon.wait_for_samplers(len(started))
    (workdir / "slow").touch()

    wait_until(lambda: len({note["MLMON_JOB"] for note in journal.incidents("slow")})
               >= len(slowing), "a note on each job")
    daemon.settle_past_stall_after()
    notes = journal.incidents("slow")
    assert {note["MLMON_JOB"] for note in notes} == set(slowing)
    for note in notes:
        assert (note["MLMON_CAUSE"], note["PRIORITY"]) == ("slow-code", "5")
        assert "upload_metrics (steps.py:15)" in note.report["look"]
        assert note.report["lost_percent"] > 17
    row, = [row for row in rows(mlmon) if row["pid"] == started["plain"].pid]
    assert "(steps.py:" in row["own_line"] and row["resident_bytes"] > 1 << 20


@pytest.mark.needs("ML_PYTHON")
def test_a_late_rank_is_named_by_a_note_by_top_and_by_a_profile(
        start_daemon, late_ranks, journal, mlmon):
    start_daemon(*QUICK)

    note = journal.wait_for("slow")
    assert (note["MLMON_CAUSE"], note["MLMON_RANK"]) == ("late-rank", "1")
    assert note.report["look"].endswith("decode_images (late.py:4)")
    wait_until(lambda: [row["pid"] for row in rows(mlmon) if row["state"] == "slow"]
               == [late_ranks[1].pid], "top to mark the late rank")
    waits = {row["pid"]: row.get("ranks_permille", 0) for row in rows(mlmon)}
    assert waits[late_ranks[0].pid] > waits[late_ranks[1].pid]
    profile = json.loads(mlmon("profile", "--job", "77", "--for", "3s", "--json").stdout)
    assert (profile["cause"], profile["late_rank"]) == ("late-rank", "1")


def test_a_kill_tells_what_came_before_and_where_memory_grew(
        start_daemon, start_steps, journal, workdir, mlmon):
    daemon = start_daemon(*QUICK)
    job = start_steps("leak")
    daemon.wait_for_samplers(1)
    (workdir / "slow").touch()
    job.wait_for_output("HOLDS 12")
    job.signal(signal.SIGKILL)

    report = journal.wait_for("kill", job.pid).report
    assert re.search(r"made a step every .*, and spent .* \(steps.py:", report["before"])
    assert re.fullmatch(r"it grew from .* MiB to .* MiB in .*, most of all in hoard .*",
                        report["memory"])
    assert "Memory:" in mlmon("show", "--pid", job.pid).stdout


def test_sampling_can_be_switched_off(start_daemon, start_steps, journal):
    daemon = start_daemon(*QUICK, "--no-sampling")
    job = start_steps("plain")
    daemon.settle_past_stall_after()
    job.signal(signal.SIGKILL)

    assert not {"before", "memory"} & set(journal.wait_for("kill", job.pid).report)
