# Modelled on https://github.com/NVIDIA-NeMo/Skills/issues/185
import asyncio
import functools

import aiohttp
from startup import wait_for_port

concurrency = asyncio.Semaphore(4)


@functools.cache
def announce_once():
    print("READY")


async def compute_reward(session):
    async with concurrency:
        for _ in range(5):
            async with session.post("http://127.0.0.1:29207/grade") as response:
                if response.status == 200:
                    return (await response.json())["score"]
                delay = int(response.headers["Retry-After"])
            announce_once()
            await asyncio.sleep(delay)
    raise RuntimeError("the judge stays over its quota")


async def train():
    async with aiohttp.ClientSession() as session:
        for step in range(100):
            rewards = await asyncio.gather(*(compute_reward(session) for _ in range(16)))
            print(f"step {step}: reward {sum(rewards) / len(rewards)}")


wait_for_port(29207)
asyncio.run(train())
