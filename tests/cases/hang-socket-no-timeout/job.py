import os
import socket

listener = socket.create_server(("127.0.0.1", 0))


def ignore_requests():
    client, _ = listener.accept()
    while client.recv(100):
        pass


def download_shard():
    store = socket.create_connection(listener.getsockname())
    store.sendall(b"GET shard-7\n")
    print("READY")
    store.recv(4096)


if os.fork():
    download_shard()
else:
    ignore_requests()
