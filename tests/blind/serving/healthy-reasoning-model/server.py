# Modelled on https://github.com/ml-explore/mlx-examples/issues/1019, with a limit on the output.
import asyncio
import multiprocessing
import time

import numpy as np
import uvicorn
from fastapi import FastAPI

app = FastAPI()
engine_slot = asyncio.Semaphore(1)
to_engine, from_server = multiprocessing.Pipe()


def decode(weights, seconds):
    state = weights
    tokens = 0
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        state = np.tanh(state @ weights)
        time.sleep(0.02)  # The device's share of the step.
        tokens += 1
    return tokens


def engine_core():
    weights = np.random.default_rng(0).standard_normal((300, 300))
    while True:
        from_server.send(decode(weights, from_server.recv()))


@app.post("/v1/completions")
async def create_completion(effort: float):
    async with engine_slot:
        to_engine.send(effort)
        return {"completion_tokens": await asyncio.to_thread(to_engine.recv)}


if __name__ == "__main__":
    multiprocessing.Process(target=engine_core, daemon=True).start()
    uvicorn.run(app, host="127.0.0.1", port=29204, log_level="warning")
