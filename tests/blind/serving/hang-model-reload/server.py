# Modelled on https://github.com/sgl-project/sglang/issues/33698
import asyncio
import contextlib
import multiprocessing
import time

import uvicorn
import zmq
import zmq.asyncio
from fastapi import FastAPI

ADDRESS = "tcp://127.0.0.1:29117"


def run_scheduler():
    channel = zmq.Context().socket(zmq.PAIR)
    channel.connect(ADDRESS)
    while True:
        request = channel.recv_json()
        time.sleep(0.8)
        channel.send_json({"loaded": request["path"]})


class TokenizerManager:
    def __init__(self):
        self.channel = zmq.asyncio.Context().socket(zmq.PAIR)
        self.channel.bind(ADDRESS)
        self.update_result = None

    async def handle_loop(self):
        while True:
            reply = await self.channel.recv_json()
            if not self.update_result.done():
                self.update_result.set_result(reply)

    async def wait_for_model_update(self, path):
        self.update_result = asyncio.get_running_loop().create_future()
        await self.channel.send_json({"path": path})
        return await self.update_result


@contextlib.asynccontextmanager
async def lifespan(app):
    app.state.manager = TokenizerManager()
    task = asyncio.create_task(app.state.manager.handle_loop())
    yield
    task.cancel()


app = FastAPI(lifespan=lifespan)


@app.post("/update_weights_from_disk")
async def update_weights_from_disk(path: str):
    return await app.state.manager.wait_for_model_update(path)


if __name__ == "__main__":
    multiprocessing.Process(target=run_scheduler, daemon=True).start()
    uvicorn.run(app, host="127.0.0.1", port=29107, log_level="warning")
