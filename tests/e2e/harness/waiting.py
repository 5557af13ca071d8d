"""Polling. A deadline only ends a test that has already failed, so it is generous."""
import time

import pytest

from harness import bed

DEADLINE_S = 240 if bed.IN_GUEST else 60
POLL_S = 0.5 if bed.IN_GUEST else 0.1


def wait_until(condition, what):
    """Returns the first true value of condition()."""
    deadline = time.monotonic() + DEADLINE_S
    while not (value := condition()):
        if time.monotonic() > deadline:
            pytest.fail(f"waited {DEADLINE_S} s in vain for {what}")
        time.sleep(POLL_S)
    return value
