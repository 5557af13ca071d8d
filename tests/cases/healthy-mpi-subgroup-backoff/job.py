import threading
from ctypes import byref, c_int, c_void_p

from openmpi import INT, RANK, SUM, WORLD, mpi

RETRY_AFTER = 60
cancelled = threading.Event()


def fetch_manifest():
    print("READY", flush=True)
    return 0 if cancelled.wait(RETRY_AFTER) else 128


def share_manifest(node, shards):
    mpi.MPI_Bcast(byref(shards), 1, INT, 0, node)


def count_shards(shards):
    mpi.MPI_Allreduce(byref(shards), byref(c_int()), 1, INT, SUM, WORLD)


node = c_void_p()
mpi.MPI_Comm_split(WORLD, RANK // 2, RANK, byref(node))
shards = c_int(fetch_manifest() if RANK == 0 else 0)
share_manifest(node, shards)
count_shards(shards)
mpi.MPI_Finalize()
