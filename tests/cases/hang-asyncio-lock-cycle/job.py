import asyncio

from serving import serve


async def swap_adapter(weights, cache):
    async with weights:
        await asyncio.sleep(0.1)
        async with cache:
            pass


async def serve_request(weights, cache):
    async with cache:
        await asyncio.sleep(0.1)
        print("READY", flush=True)
        async with weights:
            pass


async def answer(request, writer):
    locks = asyncio.Lock(), asyncio.Lock()
    await asyncio.gather(swap_adapter(*locks), serve_request(*locks))


asyncio.run(serve(answer, "swap"))
