import atexit
import socket
import threading

server = socket.create_server(("127.0.0.1", 0))


def upload():
    with socket.socket() as client:
        client.connect(server.getsockname())
        print("READY")
        client.recv(1)


uploader = threading.Thread(target=upload, daemon=True)
uploader.start()
atexit.register(uploader.join)
