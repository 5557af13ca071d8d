"""Imports real PyTorch and trains. Prints for each its seconds, and those over a yardstick's.

With `endless` it goes on training, and answers each line with a step's time over the yardstick's
since the line before.
"""
import importlib
import select
import signal
import statistics
import sys
import time

STEPS = 200
YARDSTICK_INTERVAL = 0.01


def seconds_of(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def yardstick():
    return seconds_of(lambda: {str(number): [number] for number in range(1000)})


def time_import():
    """One long piece of work, so a timer takes the yardstick in between."""
    sticks = []
    signal.signal(signal.SIGALRM, lambda *_: sticks.append(yardstick()))
    signal.setitimer(signal.ITIMER_REAL, YARDSTICK_INTERVAL, YARDSTICK_INTERVAL)
    seconds = seconds_of(lambda: importlib.import_module("torch")) - sum(sticks)
    signal.setitimer(signal.ITIMER_REAL, 0)
    typical = statistics.median(sticks)
    # The odd one includes a garbage collection that the import had earned.
    return seconds, seconds / statistics.mean(min(stick, 2 * typical) for stick in sticks)


def prepare_step(is_endless=False):
    import torch

    torch.set_num_threads(2)  # so that a step has its futex waits, even on one CPU
    model = torch.nn.Sequential(torch.nn.Linear(256, 512), torch.nn.ReLU(),
                                torch.nn.Linear(512, 10))
    optimizer = torch.optim.Adam(model.parameters())
    samples = torch.utils.data.TensorDataset(torch.randn(128 * STEPS, 256),
                                             torch.randint(10, [128 * STEPS]))
    order = (index % len(samples) for index in range(sys.maxsize)) if is_endless else None
    batches = enumerate(torch.utils.data.DataLoader(samples, batch_size=128, num_workers=1,
                                                    sampler=order))

    def step():
        number, (batch, labels) = next(batches)
        number %= STEPS
        print(f"\r{number}/{STEPS} {'#' * (number // 4):<60}", end="", file=sys.stderr, flush=True)
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(batch), labels).backward()
        optimizer.step()

    return step


def time_training():
    step = prepare_step()
    pairs = [(seconds_of(step), yardstick()) for _ in range(STEPS)]
    return (statistics.median(seconds for seconds, _ in pairs),
            statistics.median(seconds / stick for seconds, stick in pairs))


def train_endlessly():
    step = prepare_step(is_endless=True)
    step()
    print("READY", flush=True)
    while True:
        ratios = [seconds_of(step) / yardstick()]
        while not select.select([sys.stdin], [], [], 0)[0]:
            ratios.append(seconds_of(step) / yardstick())
        if not sys.stdin.readline():
            return
        print(statistics.median(ratios), flush=True)


if sys.argv[1:] == ["endless"]:
    train_endlessly()
else:
    print(*time_import(), *time_training(), flush=True)
