"""NCCL with no process group, as vLLM and JAX call it."""
import ctypes
import pathlib
import time

import gpu_job

FLOAT, SUM = 7, 0

# The fake GPU's tap is among the global symbols, and must come before the library.
ctypes.CDLL("libnccl.so.2", ctypes.RTLD_GLOBAL)
nccl = ctypes.CDLL(None)


class UniqueId(ctypes.Structure):
    _fields_ = [("bytes", ctypes.c_byte * 128)]


def share_unique_id():
    path = pathlib.Path("unique-id")
    if gpu_job.RANK == 0:
        unique = UniqueId()
        assert nccl.ncclGetUniqueId(ctypes.byref(unique)) == 0
        path.with_suffix(".new").write_bytes(unique)
        path.with_suffix(".new").rename(path)
    while not path.exists():
        time.sleep(0.1)
    return UniqueId.from_buffer_copy(path.read_bytes())


class Communicator:
    def __init__(self):
        gpu_job.choose_device()
        self._handle = ctypes.c_void_p()
        assert nccl.ncclCommInitRank(ctypes.byref(self._handle), gpu_job.SIZE, share_unique_id(),
                                     gpu_job.RANK) == 0

    def all_reduce(self, tensor):
        self._launch(nccl.ncclAllReduce, tensor, SUM)

    def broadcast(self, tensor, root):
        self._launch(nccl.ncclBroadcast, tensor, root)

    def _launch(self, collective, tensor, argument):
        data, count = ctypes.c_void_p(tensor.data_ptr()), ctypes.c_size_t(tensor.numel())
        assert collective(data, data, count, FLOAT, argument, self._handle, None) == 0
