import asyncio

from serving import serve

kept = []


async def load():
    future = asyncio.get_running_loop().create_future()
    kept.append(future)
    await future


def run_batch():
    old = asyncio.new_event_loop()
    kept.extend([old.create_task(load()) for _ in range(1000)])
    old.run_until_complete(asyncio.sleep(0.1))


async def poll(request, writer):
    task = asyncio.create_task(load())
    await asyncio.get_running_loop().run_in_executor(None, run_batch)
    print("READY", flush=True)
    await task


asyncio.run(serve(poll, "poll"))
