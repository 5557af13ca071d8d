"""What sampling costs a job and the daemon, and `mlmon profile` beside py-spy."""
import collections
import re
import resource
import subprocess
import time
from pathlib import Path

import figures
import known_shares
import stage
from harness import bed

RANKS = 8
# At the default settings, a sampler reports this often.
REPORT_INTERVAL = 6
STEP_ROUNDS = 5
PROFILE_ROUNDS = 3
PROFILE_SECONDS = 4
# More samples than by default, so that chance moves a share by less than a point.
SHARES_RATE = 500
PLACES = [*known_shares.CHAINS, "elsewhere"]


def as_rank(rank, count):
    return {"start_new_session": True,
            "env": {**stage.ENVIRONMENT, "RANK": str(rank), "WORLD_SIZE": str(count),
                    "SLURM_JOB_ID": "1000"}}


def wait_for_samplers(daemon, count):
    """They are the children that stay."""
    before = set()
    for _ in range(60):
        children = set(stage.family(daemon.pid)[1:])
        if len(children & before) >= count:
            return children & before
        before = children
        time.sleep(0.5)
    raise RuntimeError(f"{count} samplers did not start")


def measure_step():
    job = stage.start_ready("taskset", "1", bed.ML_PYTHON, stage.BENCH / "timed_torch.py",
                            "endless", stderr=subprocess.DEVNULL, **as_rank(0, 2))

    def train(sampler_count, *options):
        with stage.daemon(*options) as daemon:
            samplers = wait_for_samplers(daemon, sampler_count)
            stage.ask(job)
            share = stage.cpu_share(samplers, REPORT_INTERVAL)
            return stage.ask(job), share

    on, off = figures.interleave(STEP_ROUNDS, {"on": lambda: train(1),
                                               "off": lambda: train(0, "--no-sampling")}).values()
    steps_on, shares = zip(*on)
    steps_off = [step for step, _ in off]
    slowdowns = figures.ratios(steps_on, steps_off)
    noise = figures.ratios(steps_off[1:], steps_off)
    figures.row("PyTorch step with sampling, over one without", figures.show(slowdowns),
                f"two rounds without {figures.show(noise)}", "the noise",
                figures.median(slowdowns) - 1 <= figures.median([abs(each - 1) for each in noise]))
    figures.row("The same by count: its sampler's share of a core", figures.show(shares, "%"), "",
                "0.2%", figures.median(shares) < 0.002)
    stage.end(job)


def proportional_memory(pid):
    return int(re.search(r"Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())[1]) << 10


def measure_ranks():
    ranks = [stage.start_ready(bed.PYTHON, stage.BENCH / "sampled_job.py", "rank",
                               **as_rank(rank, RANKS)) for rank in range(RANKS)]

    def watch(sampler_count, windows, *options):
        with stage.daemon(*options) as daemon:
            samplers = wait_for_samplers(daemon, sampler_count)
            # The windows lie between the daemon's start and its first looks, after a minute.
            time.sleep(2 * REPORT_INTERVAL)
            shares = [stage.cpu_share([daemon.pid], REPORT_INTERVAL) for _ in range(windows)]
            assert samplers <= set(stage.family(daemon.pid)), "a sampler ended early"
            return shares, stage.over_family(proportional_memory, daemon.pid)

    shares, memory = watch(RANKS, 6)
    shares_off, memory_off = watch(0, 3, "--no-sampling")
    figures.row(f"Share of a core, sampling {RANKS} ranks with 8 loader workers each",
                figures.show(shares, "%"), f"`--no-sampling` {figures.show(shares_off, '%')}",
                "0.5%", figures.median(shares) <= 0.005)
    figures.row("Memory that this sampling adds", figures.show([memory - memory_off], "MiB"),
                f"`--no-sampling` {figures.show([memory_off], 'MiB')} in all", "16 MiB",
                memory - memory_off <= 16 << 20)
    for rank in ranks:
        stage.end(rank)


def profile(pid, rate, *options):
    return stage.run("taskset", "2", bed.MLMON, "profile", pid, "--python", "--rate", rate,
                     "--for", f"{PROFILE_SECONDS}s", *options)


def record(pid, rate):
    stage.run("taskset", "2", "py-spy", "record", "--nonblocking", "--rate", rate, "--duration",
              PROFILE_SECONDS, "--format", "raw", "--output", "stacks", "--pid", pid)
    return Path("stacks").read_text()


def start_profiled(program, *arguments):
    """On another CPU than the tools, so that it runs on while they read it."""
    return stage.start_ready("taskset", "1", bed.PYTHON, stage.BENCH / program, *arguments)


def cpu_seconds_of(tool, *arguments):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert "work_and_sleep" in tool(*arguments), f"{tool.__name__} did not see the program"
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure_profile(kind, description):
    job = start_profiled("sampled_job.py", kind)
    ours, peer = figures.interleave(PROFILE_ROUNDS, {
        "mlmon": lambda: cpu_seconds_of(profile, job.pid, 100),
        "py-spy": lambda: cpu_seconds_of(record, job.pid, 100)}).values()
    figures.row(f"CPU time of `profile --python`, {description}", figures.show(ours, "ms"),
                f"py-spy {figures.show(peer, 'ms')}", "half of py-spy",
                figures.median(ours) <= figures.median(peer) / 2)
    stage.end(job)


def place_of(stack):
    """The chain at whose end a folded stack is, or "elsewhere", or "wrong" if it cannot be."""
    functions = re.findall(r"([\w<>]+) \((?!pid )", stack)
    for chain in known_shares.CHAINS:
        whole = ["<module>", "main", *known_shares.functions_of(chain)]
        if functions[1:] and functions == whole[:len(functions)]:
            return chain if functions == whole else "elsewhere"
    return "wrong"


def count_samples(job, tool, *options):
    """The samples and the true seconds, by place."""
    def seconds():
        job.stdin.write("\n")
        return dict(zip(PLACES, map(float, job.stdout.readline().split())))

    seconds()
    samples = collections.Counter()
    for line in tool(job.pid, SHARES_RATE, *options).splitlines():
        stack, _, count = line.rpartition(" ")
        samples[place_of(stack)] += int(count)
    return samples, collections.Counter(seconds())


def score(rounds):
    """The share of wrong samples, the largest error of a share in points, and both in words."""
    samples, seconds = (sum(column, collections.Counter()) for column in zip(*rounds))
    total = samples.total()
    error = 100 * max(abs(samples[place] / total - seconds[place] / seconds.total())
                      for place in PLACES)
    return samples["wrong"] / total, error, f"{samples['wrong']:,} of {total:,}"


def measure_shares(microseconds):
    job = start_profiled("known_shares.py", microseconds)
    (wrong, error, count), (peer_wrong, peer_error, peer_count) = map(score, figures.interleave(
        PROFILE_ROUNDS, {"mlmon": lambda: count_samples(job, profile, "--folded"),
                         "py-spy": lambda: count_samples(job, record)}).values())
    figures.row(f"Samples with a wrong or torn stack, a loop of {microseconds:,} µs", count,
                f"py-spy {peer_count}", "fewer than py-spy", wrong < peer_wrong)
    figures.row("Largest error of a share in that loop", f"{error:.1f} points",
                f"py-spy {peer_error:.1f} points", "3 points", error <= 3)
    stage.end(job)


def measure():
    stage.need("ML_PYTHON", "py-spy")
    measure_profile("small", "a small program")
    measure_profile("deep", "8 threads of 50 frames")
    measure_shares(3000)
    measure_shares(100)
    measure_step()
    measure_ranks()
