"""Open MPI, initialized. Through ctypes, so that a case needs no headers."""
from ctypes import CDLL, RTLD_GLOBAL, byref, c_char, c_int

mpi = CDLL("libmpi.so.40", RTLD_GLOBAL)
WORLD, INT, FLOAT, DOUBLE, SUM = (byref(c_char.in_dll(mpi, f"ompi_mpi_{name}"))
                                  for name in ("comm_world", "int", "float", "double", "op_sum"))


def _ask(function):
    answer = c_int()
    function(WORLD, byref(answer))
    return answer.value


mpi.MPI_Init(None, None)
RANK, SIZE = _ask(mpi.MPI_Comm_rank), _ask(mpi.MPI_Comm_size)
