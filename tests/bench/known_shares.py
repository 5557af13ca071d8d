"""usage: known_shares.py MICROSECONDS

Goes through three chains of calls in turn, and through all of them in this time.

For each line on stdin, prints the seconds since the line before that it has spent at the end of
each chain, and then elsewhere.
"""
import select
import sys
import time

# Each chain's depth, and the share of time at its end.
CHAINS = {"first": (4, 0.5), "second": (12, 0.3), "third": (8, 0.2)}
INNERMOST = """begin = now()
    while now() < begin + {seconds}: pass
    spent[chain] += now() - begin"""


def functions_of(chain):
    return [f"{chain}_{level}" for level in range(CHAINS[chain][0])]


def define(chain, spent):
    names = functions_of(chain)
    seconds = CHAINS[chain][1] * int(sys.argv[1]) / 1e6
    bodies = [f"{name}()" for name in names[1:]] + [INNERMOST.format(seconds=seconds)]
    scope = {"now": time.perf_counter, "spent": spent, "chain": chain}
    for name, body in zip(names, bodies):
        exec(compile(f"def {name}():\n    {body}", f"{chain}.py", "exec"), scope)
    return scope[names[0]]


def main():
    spent = {}
    starts = [define(chain, spent) for chain in CHAINS] * 20
    print("READY")
    while True:
        spent.update(dict.fromkeys(CHAINS, 0))
        begin = time.perf_counter()
        while not select.select([sys.stdin], [], [], 0)[0]:
            for start in starts:
                start()
        if not sys.stdin.readline():
            return
        print(*spent.values(), time.perf_counter() - begin - sum(spent.values()))


if __name__ == "__main__":
    main()
