from ctypes import CDLL, RTLD_GLOBAL, byref, c_char, c_double, c_int

# Through ctypes, so that the case builds without MPI's headers.
mpi = CDLL("libmpi.so.40", RTLD_GLOBAL)
WORLD, DOUBLE, SUM = (byref(c_char.in_dll(mpi, f"ompi_mpi_{name}"))
                      for name in ("comm_world", "double", "op_sum"))


def average_loss():
    mpi.MPI_Allreduce(byref(c_double(0.5)), byref(c_double()), 1, DOUBLE, SUM, WORLD)


def end_epoch():
    mpi.MPI_Barrier(WORLD)


rank = c_int()
mpi.MPI_Init(None, None)
mpi.MPI_Comm_rank(WORLD, byref(rank))
average_loss()
if rank.value == 1:
    print("READY", flush=True)
else:
    average_loss()
end_epoch()
mpi.MPI_Finalize()
