"""A FUSE server that never answers a read, in place of a dead network filesystem."""
import ctypes
import errno
import os
import signal
import struct

LOOKUP, FORGET, GETATTR, OPEN, READ, INIT, INTERRUPT, BATCH_FORGET = 1, 2, 3, 14, 15, 26, 36, 42
ROOT, FILE = 1, 2
VALID_S = 999
MS_RDONLY = 1


def attributes(node):
    mode = 0o40555 if node == ROOT else 0o100444
    return struct.pack("<6Q10I", node, 1 << 20, 0, 0, 0, 0, 0, 0, 0, mode, 1, 0, 0, 0, 4096, 0)


def answer(operation, node):
    return {INIT: struct.pack("<4I2HI", 7, 22, 65536, 1, 8, 6, 4096),
            LOOKUP: struct.pack("<4Q2I", FILE, 0, VALID_S, VALID_S, 0, 0) + attributes(FILE),
            GETATTR: struct.pack("<Q2I", VALID_S, 0, 0) + attributes(node),
            OPEN: struct.pack("<Q2I", 1, 0, 0)}.get(operation, b"")


def serve(device):
    # Only the server's end frees a reader in state D, so it must not outlive a broken test.
    signal.alarm(600)
    while True:
        _, operation, request, node = struct.unpack_from("<IIQQ", os.read(device, 1 << 18))
        if operation not in (READ, FORGET, INTERRUPT, BATCH_FORGET):
            body = answer(operation, node)
            error = 0 if body else -errno.ENOSYS
            os.write(device, struct.pack("<IiQ", 16 + len(body), error, request) + body)


def mount(folder):
    device = os.open("/dev/fuse", os.O_RDWR)
    options = b"fd=%d,rootmode=40000,user_id=0,group_id=0" % device
    if ctypes.CDLL(None, use_errno=True).mount(b"deadstore", folder, b"fuse", MS_RDONLY, options):
        raise OSError(ctypes.get_errno(), "mount")
    if os.fork() == 0:
        serve(device)
    os.close(device)
