# Modelled on https://github.com/triggerdotdev/trigger.dev/issues/2134
import asyncio

import uvicorn
from fastapi import FastAPI
from fastapi.responses import StreamingResponse

app = FastAPI()
subscribers = set()


async def session_events():
    inbox = asyncio.Queue()
    subscribers.add(inbox)
    try:
        yield "data: connected\n\n"
        while True:
            yield f"data: {await inbox.get()}\n\n"
    finally:
        subscribers.discard(inbox)


@app.get("/sse")
async def subscribe():
    return StreamingResponse(session_events(), media_type="text/event-stream")


@app.post("/tools")
async def register_tool(name: str):
    for inbox in subscribers:
        inbox.put_nowait(f"new tool {name}")


uvicorn.run(app, host="127.0.0.1", port=29202, log_level="warning")
