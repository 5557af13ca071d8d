"""usage: inference.py PORT SHARE_OF_A_CORE WORKERS

A server that is built like vLLM: a front end, an engine behind ZeroMQ, and the engine's workers.
"""
import asyncio
import contextlib
import multiprocessing
import sys
import time
import uuid
from pathlib import Path

import fastapi
import uvicorn
import zmq.asyncio
from fastapi.responses import StreamingResponse

from pace import WAIT, burn

STEP_S = 0.25
REQUESTS, OUTPUTS = "ipc://requests", "ipc://outputs"


def poll(condition):
    # vLLM spins here, which would take both cores.
    while not condition():
        time.sleep(0.001)


def work(rank, asked, done):
    import torch
    torch.distributed.init_process_group("gloo", f"file://{Path.cwd()}/store", rank=rank,
                                         world_size=len(done))
    while True:
        poll(lambda: asked.value > done[rank])
        torch.distributed.all_reduce(torch.ones(8))
        done[rank] += 1


def run_engine(share, workers):
    asked, done = multiprocessing.RawValue("l"), multiprocessing.RawArray("l", workers)
    for rank in range(workers):
        multiprocessing.Process(target=work, args=(rank, asked, done)).start()
    context = zmq.Context()
    requests, outputs = context.socket(zmq.PULL), context.socket(zmq.PUSH)
    requests.connect(REQUESTS)
    outputs.connect(OUTPUTS)
    ends = {}
    while True:
        while not ends or requests.poll(0):
            name, seconds = requests.recv_json()
            ends[name] = time.monotonic() + seconds
        begin = time.monotonic()
        asked.value += 1
        burn(share * STEP_S)
        poll(lambda: all(steps == asked.value for steps in done))
        time.sleep(max(0, begin + STEP_S - time.monotonic()))
        ends, batch = {name: end for name, end in ends.items() if end > begin}, ends
        outputs.send_json({name: "token\n" if name in ends else "" for name in batch})


def serve(port):
    context = zmq.asyncio.Context()
    requests, outputs = context.socket(zmq.PUSH), context.socket(zmq.PULL)
    requests.bind(REQUESTS)
    outputs.bind(OUTPUTS)
    queues = {}

    async def collect():
        while True:
            for name, token in (await outputs.recv_json()).items():
                queues[name].put_nowait(token)

    async def tokens(seconds):
        name = uuid.uuid4().hex
        queues[name] = asyncio.Queue()
        await requests.send_json([name, seconds])
        while token := await queues[name].get():
            yield token
        del queues[name]

    async def no_events():
        yield await asyncio.Queue().get()

    @contextlib.asynccontextmanager
    async def lifespan(_):
        collector = asyncio.create_task(collect())
        yield
        collector.cancel()

    app = fastapi.FastAPI(lifespan=lifespan)

    @app.get("/health")
    async def health():
        return "ok"

    @app.get("/events")
    async def events():
        return StreamingResponse(no_events(), media_type="text/event-stream")

    @app.get("/generate")
    async def generate(seconds: float, stream: bool = False):
        if stream:
            return StreamingResponse(tokens(seconds))
        return [token async for token in tokens(seconds)]

    uvicorn.run(app, host="127.0.0.1", port=port, loop="uvloop", timeout_keep_alive=int(WAIT),
                access_log=False)


if __name__ == "__main__":
    multiprocessing.Process(target=run_engine, args=(float(sys.argv[2]), int(sys.argv[3]))).start()
    serve(int(sys.argv[1]))
