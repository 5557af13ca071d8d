# Modelled on https://github.com/aio-libs/aiohttp/issues/5833
import asyncio

import aiohttp
from startup import wait_for_port

CONNECTIONS = 4
failures = []


async def judge_answer(session, index):
    response = await session.post("http://127.0.0.1:29104/judge", json={"index": index})
    if response.status != 200:
        failures.append(response)  # For the summary at the end.
        if len(failures) == CONNECTIONS:
            print("READY")
        return 0
    score = (await response.json())["score"]
    print(f"answer {index}: {score}")
    return score


async def evaluate():
    connector = aiohttp.TCPConnector(limit=CONNECTIONS)
    timeout = aiohttp.ClientTimeout(total=None)
    async with aiohttp.ClientSession(connector=connector, timeout=timeout) as session:
        scores = await asyncio.gather(*(judge_answer(session, index) for index in range(80)))
    print(sum(scores), [response.status for response in failures])


wait_for_port(29104)
asyncio.run(evaluate())
