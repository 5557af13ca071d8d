import asyncio

from serving import Engine


class WithNews(Engine):
    async def generate(self, request, writer):
        self.news = asyncio.Event()
        print("READY", flush=True)
        await asyncio.wait_for(self.news.wait(), 3600)


asyncio.run(WithNews(lambda request: True).serve("news"))
