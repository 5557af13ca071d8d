import subprocess
from concurrent.futures import ThreadPoolExecutor

from openmpi import RANK, WORLD, mpi

if RANK == 0:
    with ThreadPoolExecutor() as pool:
        print("READY", flush=True)
        pool.submit(subprocess.check_output, ["sleep", "600"]).result()
mpi.MPI_Barrier(WORLD)
mpi.MPI_Finalize()
