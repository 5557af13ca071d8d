"""A server in front of an engine process, and its clients, with only the standard library."""
import asyncio
import itertools
import multiprocessing
import socket
import subprocess

# One asks for ever whether the server is well. The other makes the requests that it is given.
CLIENTS = """
ask() { { echo "$1" >&3; cat <&3 >/dev/null; } 3<>"/dev/tcp/127.0.0.1/$0"; }
for request; do ask "$request"; done &
while ask health; do sleep 0.5; done
"""


async def serve(answer, *requests):
    """Runs for ever. `answer` gets each request, and the writer of its connection."""
    async def handle(reader, writer):
        request = (await reader.readline()).decode().strip()
        if request != "health":
            await answer(request, writer)
        writer.write(b"ok")
        writer.close()

    server = await asyncio.start_server(handle, "127.0.0.1", 0)
    port = server.sockets[0].getsockname()[1]
    subprocess.Popen(["bash", "-c", CLIENTS, str(port), *requests], start_new_session=True)
    await server.serve_forever()


class Engine:
    """`step` runs in another process, and returns whether to answer the request."""

    def __init__(self, step):
        self.waiting, self.numbers = {}, itertools.count()
        self.near, far = socket.socketpair()
        multiprocessing.get_context("fork").Process(target=self.work, args=(step, far)).start()
        self.far = far

    @staticmethod
    def work(step, connection):
        for line in connection.makefile():
            number, request = line.split()
            if step(request):
                connection.sendall(f"{number} {request}\n".encode())

    async def start(self):
        self.reader, self.writer = await asyncio.open_connection(sock=self.near)
        self.collector = asyncio.create_task(self.collect_outputs())

    async def collect_outputs(self):
        while True:
            number, text = (await self.reader.readline()).split()
            self.waiting.pop(int(number)).set_result(text.decode("ascii"))

    async def generate(self, request, writer):
        number = next(self.numbers)
        reply = self.waiting[number] = asyncio.get_running_loop().create_future()
        self.writer.write(f"{number} {request}\n".encode())
        await reply

    async def serve(self, *requests):
        await self.start()
        await serve(self.generate, *requests)
