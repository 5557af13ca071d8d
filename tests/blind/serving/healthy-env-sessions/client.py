import asyncio
import itertools
import time

import aiohttp
import numpy as np
from startup import wait_for_port


async def play_episode(socket):
    reward = 0
    for action in range(20):
        await socket.send_json({"action": action})
        reward += (await socket.receive_json())["reward"]
        await asyncio.sleep(0.1)
    return reward


def optimize_policy():
    weights = np.random.default_rng(0).standard_normal((300, 300))
    end = time.monotonic() + 24
    while time.monotonic() < end:
        weights -= 0.001 * np.tanh(weights @ weights.T)
        time.sleep(0.02)  # The device's share of the step.


async def train():
    async with aiohttp.ClientSession() as session:
        sockets = [await session.ws_connect("http://127.0.0.1:29205/ws") for _ in range(4)]
        for step in itertools.count():
            print(f"step {step}:", await asyncio.gather(*map(play_episode, sockets)))
            if step == 0:
                print("READY")
            await asyncio.to_thread(optimize_policy)


wait_for_port(29205)
asyncio.run(train())
