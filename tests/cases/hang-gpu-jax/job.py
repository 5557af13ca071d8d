import os

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

import jax  # noqa: E402


@jax.jit
def solve(start, steps):
    return jax.lax.fori_loop(0, steps, lambda _, value: jax.numpy.cos(value), start)


def read_loss(steps):
    return float(solve(1.0, steps))


read_loss(1)
print("READY")
read_loss(2 * 10**9)
