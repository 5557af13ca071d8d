import asyncio


class Engine:
    def __init__(self):
        self.running = asyncio.Event()

    def resume(self):
        self.running.set()

    async def generate(self):
        await self.running.wait()


async def load_weights(engine):
    await asyncio.sleep(3600)
    engine.resume()


async def watch():
    while True:
        await asyncio.sleep(0.2)


async def main():
    engine = Engine()
    helpers = [asyncio.create_task(load_weights(engine)), asyncio.create_task(watch())]
    print("READY", flush=True)
    await asyncio.gather(engine.generate(), engine.generate())
    engine.running.set()
    await asyncio.gather(*helpers)


asyncio.run(main())
