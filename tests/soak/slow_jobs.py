"""usage: slow_jobs.py SEED COUNT

Draws COUNT slow jobs and as many healthy ones from the seed, and scores the daemon's notes on them.
Fails unless 96% of the slow ones get the right rank and function, and no healthy one gets a note.
"""
import json
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

from harness import bed
from harness.daemon import Daemon
from harness.jobs import Jobs
from harness.journal import Journal
from harness.programs import Programs
from harness.waiting import wait_until

STALL_AFTER_S = 15
AT_ONCE = 20
FIRST_PORT = 21000
PARTS = ["load_batch", "forward", "backward", "update_weights"]
EXTRAS = ["log_metrics", "decode_images", "sync_tokenizer"]


def draw_job(chance):
    return {"ranks": chance.randint(2, 3), "seed": chance.random(),
            "seconds": {part: chance.uniform(0.01, 0.05) for part in PARTS},
            "unevenness": chance.choice([0, 0.1, 0.3, 0.5])}


def mean_step(job, extra):
    chance, spread = random.Random(0), job["unevenness"]
    usual = sum(job["seconds"].values())
    return statistics.mean(max(usual * chance.uniform(1 - spread, 1 + spread) + extra * (rank == 0)
                               for rank in range(job["ranks"])) for _ in range(2000))


def draw_slow_job(chance):
    """A late rank must do more than the slowdown, since it is not always the last one anyway."""
    job, slowdown = draw_job(chance), chance.uniform(0.2, 2)
    extra = slowdown * mean_step(job, 0)
    for _ in range(5):
        extra += (1 + slowdown) * mean_step(job, 0) - mean_step(job, extra)
    return {**job, "slowdown": slowdown, "extra": extra, "late": chance.randrange(job["ranks"]),
            "place": chance.choice(PARTS + EXTRAS), "from": chance.choice([0, 10])}


def draw_healthy_job(chance):
    job = draw_job(chance)
    for phase in ("evaluate", "save_checkpoint"):
        if chance.random() < 0.5:
            job[phase] = {"every": chance.randint(40, 150), "seconds": chance.uniform(0.5, 6),
                          "is_alone": chance.random() < 0.5}
    return job


def start(jobs, number, job):
    return [jobs.start(bed.ML_PYTHON, bed.TESTS / "soak/work/drawn_job.py", json.dumps(job), env={
        "RANK": str(rank), "WORLD_SIZE": str(job["ranks"]), "SLURM_JOB_ID": str(number),
        "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(FIRST_PORT + number),
        "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}) for rank in range(job["ranks"])]


def judge(job, notes, began_at):
    """Says what is wrong, or returns None."""
    if "late" not in job:
        return f"a note: {notes[0].message}" if notes else None
    if len(notes) != 1:
        return f"{len(notes)} notes"
    delay = notes[0].report["time_us"] / 1e6 - began_at - job["from"]
    is_right = (notes[0].report["cause"], notes[0]["MLMON_RANK"]) == ("late-rank", str(job["late"]))
    if not is_right or job["place"] not in notes[0].report["look"]:
        return f"a wrong note: {notes[0].message}"
    return f"a note after {delay:.0f} s" if delay > 2 * STALL_AFTER_S else None


def run_together(drawn):
    """All import PyTorch first, so that no start slows another job down."""
    with tempfile.TemporaryDirectory() as folder:
        jobs, journal = Jobs(Path(folder)), Journal()
        ranks = []
        for number, job in drawn.items():
            ranks += start(jobs, number, job)
            wait_until(lambda: all("READY" in rank.output for rank in ranks[:-job["ranks"]]),
                       "the ranks to start")
        for rank in ranks:
            rank.ready()
        daemon = Daemon(jobs, Programs(Path(folder), jobs), journal,
                        settings=["--stall-after", f"{STALL_AFTER_S}s", "--hang-after", "10s"])
        for rank in ranks:
            rank.proceed()
        began_at = time.time()
        time.sleep(10 + 2 * STALL_AFTER_S + 1)
        assert all(rank.is_running for rank in ranks), "a rank has ended"
        daemon.stop()
        jobs.end_all()
        notes = journal.incidents("slow")
    return {number: judge(job, [note for note in notes if note["MLMON_JOB"] == str(number)],
                          began_at) for number, job in drawn.items()}


def main(seed, count):
    if not bed.IN_SANDBOX:
        sys.exit("start this with: sudo make soak-slow")
    chance = random.Random(seed)
    drawn = [draw(chance) for _ in range(count) for draw in (draw_slow_job, draw_healthy_job)]
    faults = {}
    for first in range(0, len(drawn), AT_ONCE):
        faults.update(run_together(dict(enumerate(drawn[first:first + AT_ONCE], first))))
    wrong = [number for number, fault in faults.items() if fault]
    for number in wrong:
        print(f"\n{drawn[number]}\ngot {faults[number]}")
    missed = sum("late" in drawn[number] for number in wrong)
    print(f"\nSeed {seed}: {count - missed} of {count} slow jobs are right, and "
          f"{len(wrong) - missed} of {count} healthy ones have a note.")
    sys.exit(missed > count // 25 or len(wrong) > missed)


if __name__ == "__main__":
    if len(sys.argv) != 3 or not all(word.isdigit() for word in sys.argv[1:]):
        sys.exit(__doc__)
    main(*map(int, sys.argv[1:]))
