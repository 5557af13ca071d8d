# Modelled on https://github.com/sgl-project/sglang/issues/1730
import asyncio
import contextlib
import multiprocessing
import os
import uuid

import uvicorn
import zmq
import zmq.asyncio
from fastapi import FastAPI

ADDRESS = "tcp://127.0.0.1:29221"
pending = {}


def recv_requests(channel):
    requests = []
    while True:
        try:
            requests.append(channel.recv_json(zmq.NOBLOCK))
        except zmq.Again:
            return requests


def event_loop_normal():
    os.nice(10)
    channel = zmq.Context().socket(zmq.PAIR)
    channel.connect(ADDRESS)
    while True:
        for request in recv_requests(channel):
            channel.send_json({"id": request["id"], "text": request["prompt"].upper()})


async def handle_outputs(channel):
    while True:
        output = await channel.recv_json()
        pending.pop(output["id"]).set_result(output["text"])


@contextlib.asynccontextmanager
async def lifespan(app):
    app.state.channel = zmq.asyncio.Context().socket(zmq.PAIR)
    app.state.channel.bind(ADDRESS)
    task = asyncio.create_task(handle_outputs(app.state.channel))
    yield
    task.cancel()


app = FastAPI(lifespan=lifespan)


@app.post("/generate")
async def generate(prompt: str):
    key = uuid.uuid4().hex
    result = pending[key] = asyncio.get_running_loop().create_future()
    await app.state.channel.send_json({"id": key, "prompt": prompt})
    return await result


if __name__ == "__main__":
    multiprocessing.Process(target=event_loop_normal, daemon=True).start()
    uvicorn.run(app, host="127.0.0.1", port=29201, log_level="warning")
