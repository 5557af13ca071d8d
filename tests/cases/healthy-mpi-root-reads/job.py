import os
import time
import zlib
from ctypes import CDLL, RTLD_GLOBAL, byref, c_char, c_int

# Through ctypes, so that the case builds without MPI's headers.
mpi = CDLL("libmpi.so.40", RTLD_GLOBAL)
WORLD, INT = (byref(c_char.in_dll(mpi, f"ompi_mpi_{name}")) for name in ("comm_world", "int"))


def prepare_data():
    print("READY", flush=True)
    for _ in range(6000):
        zlib.compress(os.urandom(1 << 16))
        time.sleep(0.05)


rank = c_int()
mpi.MPI_Init(None, None)
mpi.MPI_Comm_rank(WORLD, byref(rank))
if rank.value == 0:
    prepare_data()
    mpi.MPI_Send(byref(c_int(1)), 1, INT, 1, 0, WORLD)
elif rank.value == 1:
    mpi.MPI_Recv(byref(c_int()), 1, INT, 0, 0, WORLD, None)
mpi.MPI_Barrier(WORLD)
mpi.MPI_Finalize()
