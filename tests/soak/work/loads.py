"""Clients that start a server, and load it for the long wait.

The server stays up until the sandbox ends, since a kill would rightly be a note.
"""
import asyncio
import subprocess
import sys
import time

import aiohttp

from pace import GAP, WAIT, ready, run_named


async def get(client, path):
    async with client.get(path) as reply:
        return await reply.text()


async def repeat(client, path, pause=0):
    end = time.monotonic() + WAIT
    while time.monotonic() < end:
        await get(client, path)
        await asyncio.sleep(min(pause, end - time.monotonic()))


def run(load, port, *command):
    async def connect():
        async with aiohttp.ClientSession(
                f"http://127.0.0.1:{port}", raise_for_status=True, timeout=aiohttp.ClientTimeout(),
                connector=aiohttp.TCPConnector(keepalive_timeout=WAIT)) as client:
            while server.poll() is None:
                try:
                    await get(client, "/health")
                    break
                except aiohttp.ClientConnectorError:
                    await asyncio.sleep(0.5)
            await load(client)

    # Only a session leader is a job apart from its client.
    server = subprocess.Popen([sys.executable, "-m", *map(str, command)], start_new_session=True)
    asyncio.run(connect())


def run_inference(load, port, share=0.15, workers=0):
    async def warm_up_and_load(client):
        await get(client, "/generate?seconds=0")
        ready()
        await load(client)
        assert "token" in await get(client, "/generate?seconds=1")

    run(warm_up_and_load, port, "inference", port, share, workers)


def inference_idle():
    async def load(client):
        async with client.get("/events") as events:
            await repeat(client, "/health", pause=2)
            assert not events.content.at_eof()

    run_inference(load, 8021)


def inference_light():
    run_inference(lambda client: asyncio.gather(get(client, f"/generate?seconds={WAIT}"),
                                                repeat(client, "/generate?seconds=1", GAP)), 8022)


def inference_heavy():
    def load(client):
        return asyncio.gather(*(repeat(client, f"/generate?stream=1&seconds={2 + number / 8}")
                                for number in range(32)))

    run_inference(load, 8023, share=0.05)


def inference_parallel():
    # The pause is longer than stall-after.
    run_inference(lambda client: repeat(client, "/generate?seconds=1", 4 * GAP), 8024, workers=2)


def aiohttp_subscribers():
    async def load(client):
        async with client.ws_connect("/socket") as socket:
            ready()
            await repeat(client, "/poll")
            await socket.send_str("still there")
            assert await socket.receive_str() == "still there"

    run(load, 8025, "servers", "aiohttp_news")


if __name__ == "__main__":
    run_named(globals())
