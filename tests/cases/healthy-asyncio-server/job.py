import asyncio


async def serve():
    decoder = await asyncio.create_subprocess_exec("cat", stdin=asyncio.subprocess.PIPE)

    async def handle(reader, writer):
        async for line in reader:
            decoder.stdin.write(await asyncio.to_thread(line.upper))
        writer.close()

    server = await asyncio.start_server(handle, "127.0.0.1", 0)
    _, client = await asyncio.open_connection(*server.sockets[0].getsockname())
    client.write(b"ready\n")
    await decoder.wait()


asyncio.run(serve())
