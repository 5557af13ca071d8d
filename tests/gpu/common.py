"""What the parts of `make test-gpu` share. Each yields rows of a name, a result and a reason."""
import os
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("BUILD", TESTS.parent / "build")).resolve()
PASSED, FAILED, SKIPPED = "passed", "failed", "skipped"


def last_line(text):
    return (text.strip().splitlines() or ["no reason was given"])[-1]
