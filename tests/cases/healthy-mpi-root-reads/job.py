import os
import time
import zlib
from ctypes import byref, c_int

from openmpi import INT, RANK, WORLD, mpi


def prepare_data():
    print("READY", flush=True)
    for _ in range(6000):
        zlib.compress(os.urandom(1 << 16))
        time.sleep(0.05)


if RANK == 0:
    prepare_data()
    mpi.MPI_Send(byref(c_int(1)), 1, INT, 1, 0, WORLD)
elif RANK == 1:
    mpi.MPI_Recv(byref(c_int()), 1, INT, 0, 0, WORLD, None)
mpi.MPI_Barrier(WORLD)
mpi.MPI_Finalize()
