"""usage: ring.py STUCK_RANK. Ranks that add numbers up through rank 0, with no library.

`ring.rules` tells mlmon that all_reduce is a collective.
"""
import os
import socket
import sys
import threading
import time

RANK = int(os.environ.get("RANK") or os.environ["SLURM_PROCID"])
SIZE = int(os.environ.get("WORLD_SIZE") or os.environ["SLURM_NTASKS"])
ADDRESS = ("127.0.0.1", 29400)


def connect():
    if RANK == 0:
        with socket.create_server(ADDRESS) as server:
            return [server.accept()[0] for _ in range(SIZE - 1)]
    while True:
        try:
            return [socket.create_connection(ADDRESS)]
        except ConnectionRefusedError:
            time.sleep(0.1)


def all_reduce(peers):
    for peer in peers if RANK else []:
        peer.send(b"1")
    for peer in peers:
        assert peer.recv(1)
    for peer in [] if RANK else peers:
        peer.send(b"1")


def load_shard():
    threading.Event().wait()


def train():
    peers = connect()
    all_reduce(peers)
    os.write(1, b"READY %d\n" % RANK)
    if RANK == int(sys.argv[1]):
        load_shard()
    all_reduce(peers)


train()
