"""Servers and clients that are built on the usual libraries."""
import asyncio
import contextlib
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import Process

from pace import GAP, ready, run_named, ticks


def uvicorn_idle():
    import fastapi
    import uvicorn
    uvicorn.run(fastapi.FastAPI(), host="127.0.0.1", port=8001)


def aiohttp_idle():
    from aiohttp import web
    web.run_app(web.Application(), host="127.0.0.1", port=8002, print=lambda _: ready())


def aiohttp_news():
    """There never is any: the websocket stays silent, and each long poll times out."""
    from aiohttp import web

    async def health(_):
        return web.Response()

    async def poll(_):
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(asyncio.Event().wait(), GAP)
        return web.Response(status=204)

    async def echo(request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        async for message in socket:
            await socket.send_str(message.data)
        return socket

    app = web.Application()
    app.add_routes([web.get("/health", health), web.get("/poll", poll), web.get("/socket", echo)])
    web.run_app(app, host="127.0.0.1", port=8025)


def grpc_idle():
    import grpc
    server = grpc.server(ThreadPoolExecutor(2))
    server.add_insecure_port("127.0.0.1:8003")
    server.start()
    ready()
    server.wait_for_termination()


def websocket_idle():
    import websockets

    async def serve():
        server = await websockets.serve(lambda peer: peer.wait_closed(), "127.0.0.1", 8004)
        ready()
        await server.serve_forever()

    asyncio.run(serve())


def zmq_worker():
    import zmq
    socket = zmq.Context().socket(zmq.REP)
    socket.bind("tcp://127.0.0.1:8005")
    ready()
    while True:
        socket.send(socket.recv())


def zmq_results():
    import zmq

    def produce():
        with zmq.Context() as context, context.socket(zmq.PUSH) as socket:
            socket.connect("tcp://127.0.0.1:8006")
            for _ in ticks(GAP):
                socket.send(b"rollout")
            socket.send(b"")

    Process(target=produce).start()
    socket = zmq.Context().socket(zmq.PULL)
    socket.bind("tcp://127.0.0.1:8006")
    ready()
    while socket.recv():
        pass


def watch_folder():
    import watchfiles
    ready()
    for changes in watchfiles.watch("."):
        print(changes)


if __name__ == "__main__":
    run_named(globals())
