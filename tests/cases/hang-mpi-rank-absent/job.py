import queue
import threading
from ctypes import CDLL, RTLD_GLOBAL, byref, c_char, c_double, c_int

mpi = CDLL("libmpi.so.40", RTLD_GLOBAL)
WORLD, DOUBLE, SUM = (byref(c_char.in_dll(mpi, f"ompi_mpi_{name}"))
                      for name in ("comm_world", "double", "op_sum"))
SHARDS = [["0.5", "0.4"], ["0.5", "corrupt"]]
batches = queue.Queue()


def prefetch(shard):
    for record in shard:
        batches.put(float(record))


def next_batch():
    return batches.get()


def average_loss(loss):
    mpi.MPI_Allreduce(byref(c_double(loss)), byref(c_double()), 1, DOUBLE, SUM, WORLD)


rank = c_int()
mpi.MPI_Init(None, None)
mpi.MPI_Comm_rank(WORLD, byref(rank))
threading.Thread(target=prefetch, args=[SHARDS[rank.value]]).start()
average_loss(next_batch())
print("READY", flush=True)
average_loss(next_batch())
mpi.MPI_Finalize()
