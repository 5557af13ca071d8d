"""usage: fuse_server.py FOLDER MOUNTPOINT

Serves the files of FOLDER. After a line on stdin it takes requests and answers none, as a client of
a dead storage server does, or none of the operation whose number is on that line. After another
line it answers them all. Its end aborts the connection, which alone frees a thread that waits for a
request that was taken.

To open a file that has the sticky bit drops all its cached pages, even the mapped ones.
"""
import ctypes
import errno
import os
import select
import signal
import stat
import struct
import sys

LOOKUP, FORGET, GETATTR, OPEN, READ, WRITE, STATFS, RELEASE, FLUSH = 1, 2, 3, 14, 15, 16, 17, 18, 25
INIT, INTERRUPT, BATCH_FORGET = 26, 36, 42
ALL_OPERATIONS = range(1 << 16)
HEADER = struct.Struct("<IIQQ16x")
ASYNC_READ, KEEP_CACHE = 1, 2
VALID_S = 999
LIFETIME_S = 300


class Server:
    def __init__(self, folder):
        self._paths = [None, folder]

    def answer(self, operation, node, body):
        if operation == INIT:
            return struct.pack("<4I2HI", 7, 22, 65536, ASYNC_READ, 64, 48, 4096)
        if operation == LOOKUP:
            path = os.path.join(self._paths[node], os.fsdecode(body.partition(b"\0")[0]))
            if path not in self._paths:
                self._paths.append(path)
            node = self._paths.index(path)
            return struct.pack("<4Q2I", node, 0, VALID_S, VALID_S, 0, 0) + self._attributes(node)
        if operation == GETATTR:
            return struct.pack("<Q2I", VALID_S, 0, 0) + self._attributes(node)
        if operation in (READ, WRITE):
            offset, size = struct.unpack_from("<8xQI", body)
            with open(self._paths[node], "rb" if operation == READ else "r+b") as file:
                file.seek(offset)
                if operation == READ:
                    return file.read(size)
                return struct.pack("<2I", file.write(body[-size:]), 0)
        if operation == OPEN:
            drops_cache = os.stat(self._paths[node]).st_mode & stat.S_ISVTX
            return struct.pack("<Q2I", 0, 0 if drops_cache else KEEP_CACHE, 0)
        if operation in (STATFS, FLUSH, RELEASE):
            return bytes(80 if operation == STATFS else 0)
        raise OSError(errno.ENOSYS, "not served")

    def _attributes(self, node):
        status = os.stat(self._paths[node])
        return struct.pack("<6Q10I", node, status.st_size, 0, 0, 0, 0, 0, 0, 0, status.st_mode, 1,
                           0, 0, 0, 4096, 0)


def reply(device, server, request):
    _, operation, number, node = HEADER.unpack_from(request)
    if operation in (FORGET, INTERRUPT, BATCH_FORGET):
        return
    try:
        error, body = 0, server.answer(operation, node, request[HEADER.size:])
    except OSError as failure:
        error, body = -failure.errno, b""
    os.write(device, struct.pack("<IiQ", 16 + len(body), error, number) + body)


def main(folder, mountpoint):
    signal.alarm(LIFETIME_S)
    device = os.open("/dev/fuse", os.O_RDWR | os.O_NONBLOCK)
    options = b"fd=%d,rootmode=40000,user_id=0,group_id=0,allow_other" % device
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.mount(b"store", os.fsencode(mountpoint), b"fuse", 0, options):
        raise OSError(ctypes.get_errno(), "mount")
    print("READY")
    server, taken, ignored = Server(folder), [], ()
    while True:
        if sys.stdin in select.select([sys.stdin, device], [], [])[0]:
            if not (line := os.read(sys.stdin.fileno(), 16)):
                return
            ignored = () if ignored else [int(line)] if line.strip() else ALL_OPERATIONS
            print("DEAD" if ignored else "ALIVE")
        try:
            taken.append(os.read(device, 1 << 18))
        except BlockingIOError:
            pass
        for request in [each for each in taken if HEADER.unpack_from(each)[1] not in ignored]:
            taken.remove(request)
            reply(device, server, request)


if __name__ == "__main__":
    main(*sys.argv[1:])
