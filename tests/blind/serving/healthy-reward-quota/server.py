import asyncio
import math
import time

from aiohttp import web


class Judge:
    def __init__(self):
        self.used = 0
        self.refill_at = 0

    async def grade(self, request):
        wait = self.refill_at - time.monotonic()
        if wait > 0:
            return web.Response(status=429, headers={"Retry-After": str(math.ceil(wait))})
        self.used += 1
        if self.used % 50 == 0:
            self.refill_at = time.monotonic() + 24
        await asyncio.sleep(0.2)
        return web.json_response({"score": self.used % 2})


app = web.Application()
app.add_routes([web.post("/grade", Judge().grade)])
web.run_app(app, host="127.0.0.1", port=29207, print=None)
