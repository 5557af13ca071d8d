# Modelled on https://github.com/vllm-project/vllm/pull/28037
import asyncio

import uvicorn
from fastapi import FastAPI

app = FastAPI()
running = asyncio.Event()
running.set()


@app.post("/generate")
async def generate():
    tokens = []
    for token in range(40):
        await running.wait()
        await asyncio.sleep(0.02)
        tokens.append(token)
    return tokens


@app.post("/pause")
async def pause():
    running.clear()


@app.post("/resume")
async def resume():
    running.set()


uvicorn.run(app, host="127.0.0.1", port=29203, log_level="warning")
