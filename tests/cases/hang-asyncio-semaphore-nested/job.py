import asyncio


async def score(limit):
    async with limit:
        pass


async def roll_out(limit):
    async with limit:
        await asyncio.sleep(0.1)
        await score(limit)


async def watch():
    while True:
        await asyncio.sleep(0.2)


async def main():
    watchdog = asyncio.create_task(watch())
    limit = asyncio.Semaphore(4)
    print("READY", flush=True)
    await asyncio.gather(*(roll_out(limit) for _ in range(8)))
    watchdog.cancel()


asyncio.run(main())
