"""A frame with a variable of each kind, in a call from the script's top level."""
import json
import sys

epoch = 3
HF_TOKEN = "made-up-value-1"


def load(shard, step, *rest):
    offset, rate, is_last, nothing = -2**40, 0.25, True, None
    huge, data, sizes = 2**64, b"abc", list(range(100))
    batch = {"ids": (1, 2), "api_key": "made-up-value-2", "deep": [[1]]}
    passwords, max_new_tokens = ["made-up", "value-3"], 256
    command = ["login", "--password", "made-up-value-4"]
    url = "postgresql://ml:made-up-value-5@db/runs"
    long, escape = "x" * 5000, "\x1b[2J"
    decoder = json.JSONDecoder()
    print("READY", flush=True)
    sys.stdin.read()
    later = lambda: step  # noqa: E731
    return (offset, rate, is_last, nothing, huge, data, sizes, batch, passwords, max_new_tokens,
            command, url, long, escape, decoder, later)


load("shard-07.tar", 1200)
