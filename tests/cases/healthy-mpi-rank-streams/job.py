import subprocess
from concurrent.futures import ThreadPoolExecutor
from ctypes import CDLL, RTLD_GLOBAL, byref, c_char, c_int

mpi = CDLL("libmpi.so.40", RTLD_GLOBAL)
WORLD = byref(c_char.in_dll(mpi, "ompi_mpi_comm_world"))

rank = c_int()
mpi.MPI_Init(None, None)
mpi.MPI_Comm_rank(WORLD, byref(rank))
if rank.value == 0:
    with ThreadPoolExecutor() as pool:
        print("READY", flush=True)
        unpacker = subprocess.Popen(["sleep", "600"], stdout=subprocess.PIPE)
        pool.submit(list, unpacker.stdout).result()
mpi.MPI_Barrier(WORLD)
mpi.MPI_Finalize()
