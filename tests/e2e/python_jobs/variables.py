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
    secrets, token_str = {"db": "made-up-6"}, "made-up-7"
    copy = ["sshpass", "-p", "made-up-8"]
    setting, headers = {"name": "DB_PASSWORD", "value": "made-up-9"}, {b"authorization": "made-up"}
    pad_token, tokens, now = "[PAD]", [101, 2023], 1798781234.5
    long, escape = "x" * 5000, "\x1b[2J"
    decoder = json.JSONDecoder()
    print("READY", flush=True)
    sys.stdin.read()
    later = lambda: step  # noqa: E731
    return (offset, rate, is_last, nothing, huge, data, sizes, batch, passwords, max_new_tokens,
            command, url, long, escape, decoder, later, secrets, token_str, copy, setting, headers,
            pad_token, tokens, now)


load("shard-07.tar", 1200)
