import socket
import threading


def serve(listener):
    print("READY", flush=True)
    while True:
        client, _ = listener.accept()
        with client:
            client.sendall(b"cat: 0.93\n")


threading.Thread(target=serve, args=[socket.create_server(("127.0.0.1", 8471))]).start()
