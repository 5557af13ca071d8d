import asyncio
import socket

from serving import serve


async def predict(request, writer):
    connection = socket.create_connection(writer.get_extra_info("sockname"))
    connection.sendall(b"health\n")
    print("READY", flush=True)
    connection.recv(100)


asyncio.run(serve(predict, "predict"))
