import asyncio

from aiohttp import web


async def judge(request):
    index = (await request.json())["index"]
    await asyncio.sleep(0.15)
    if index % 10 == 9:
        return web.Response(status=400, text="too long for the context: " + "token " * 300_000)
    return web.json_response({"score": index % 2})


app = web.Application()
app.add_routes([web.post("/judge", judge)])
web.run_app(app, host="127.0.0.1", port=29104, print=None)
