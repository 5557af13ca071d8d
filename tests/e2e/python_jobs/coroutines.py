"""Apart from shapes.py, because 2.7 cannot parse it."""
import asyncio


async def fetch(then):
    await asyncio.sleep(0)
    then()


async def serve(then):
    await fetch(then)


def coroutine(then):
    asyncio.new_event_loop().run_until_complete(serve(then))
