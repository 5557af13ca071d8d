# Modelled on https://github.com/sgl-project/sglang/pull/29670
import asyncio

import uvicorn
from fastapi import FastAPI


class ModelLock:
    def __init__(self):
        self.changed = asyncio.Condition()
        self.readers = 0
        self.writing = False

    async def acquire_read(self):
        async with self.changed:
            await self.changed.wait_for(lambda: not self.writing)
            self.readers += 1

    async def release_read(self):
        async with self.changed:
            self.readers -= 1
            self.changed.notify_all()

    async def acquire_write(self):
        async with self.changed:
            await self.changed.wait_for(lambda: not self.writing and not self.readers)
            self.writing = True

    async def release_write(self):
        async with self.changed:
            self.writing = False
            self.changed.notify_all()


app = FastAPI()
model_lock = ModelLock()
running = asyncio.Event()
running.set()


@app.get("/health")
async def health():
    return {}


@app.post("/generate")
async def generate():
    await model_lock.acquire_read()
    try:
        tokens = []
        for token in range(40):
            await running.wait()
            await asyncio.sleep(0.02)
            tokens.append(token)
        return tokens
    finally:
        await model_lock.release_read()


@app.post("/pause_generation")
async def pause_generation():
    while not model_lock.readers:
        await asyncio.sleep(0.01)
    running.clear()


@app.post("/post_process_weights")
async def post_process_weights():
    await model_lock.acquire_write()
    await asyncio.sleep(0.1)
    await model_lock.release_write()


@app.post("/continue_generation")
async def continue_generation():
    running.set()


uvicorn.run(app, host="127.0.0.1", port=29101, log_level="warning")
