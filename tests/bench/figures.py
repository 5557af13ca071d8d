"""Medians with their spread, as the rows of a table."""
import statistics

UNITS = {"s": 1, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9, "MiB": 2**20, "%": 0.01}


def interleave(rounds, contenders):
    """Calls each in turn, with another going first each round. Returns their results by name."""
    names = list(contenders)
    results = {name: [] for name in names}
    for first in range(rounds):
        for name in names[first % len(names):] + names[:first % len(names)]:
            results[name].append(contenders[name]())
    return results


def ratios(samples, others):
    """Round by round, so that a slow minute of the machine cancels out."""
    return [sample / other for sample, other in zip(samples, others)]


def median(samples):
    return statistics.median(samples)


def show(samples, unit="×"):
    """The median, and then the first and third quartile."""
    values = [sample / UNITS.get(unit, 1) for sample in samples]
    middle = median(values)
    digits = 3 if unit == "×" or 0 < abs(middle) < 0.1 else 2 if middle < 10 else int(middle < 100)
    text = f"{middle:,.{digits}f}{'' if unit in '×%' else ' '}{unit}"
    if min(values) == max(values):
        return text
    low, _, high = statistics.quantiles(values, method="inclusive")
    return f"{text} ({low:,.{digits}f} to {high:,.{digits}f})"


def show_each(results, unit="×"):
    return "; ".join(f"{name} {show(samples, unit)}" for name, samples in results.items())


def print_heading():
    print("\n| Measure | mlmon | Beside | Target | Met |\n|---|---|---|---|---|", flush=True)


def row(measure, ours, beside="", target="", is_met=None):
    met = {None: "", True: "yes", False: "**no**"}[is_met]
    print(f"| {measure} | {ours} | {beside} | {target} | {met} |", flush=True)
