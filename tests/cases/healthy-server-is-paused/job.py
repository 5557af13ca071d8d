import asyncio

from serving import Engine


class Pausable(Engine):
    running = None

    async def generate(self, request, writer):
        if request == "pause":
            self.running = asyncio.Event()
            return
        print("READY", flush=True)
        await self.running.wait()


asyncio.run(Pausable(lambda request: True).serve("pause", "long"))
