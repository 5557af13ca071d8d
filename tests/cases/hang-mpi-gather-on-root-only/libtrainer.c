/* A library with its own declarations, so that the tests build where there is no Open MPI. */
#include "steps.h"

extern char ompi_mpi_comm_world[], ompi_mpi_float[], ompi_mpi_op_sum[];

int MPI_Init(int *, char ***);
int MPI_Comm_rank(void *, int *);
int MPI_Allreduce(const void *, void *, int, void *, void *, void *);
int MPI_Gather(const void *, int, void *, void *, int, void *, int, void *);

static float shard[256], model[3 * 256];

FRAME static void average_gradients(void)
{
    MPI_Allreduce(shard, model, 256, ompi_mpi_float, ompi_mpi_op_sum, ompi_mpi_comm_world);
}

FRAME static void save_checkpoint(void)
{
    say("READY");
    MPI_Gather(shard, 256, ompi_mpi_float, model, 256, ompi_mpi_float, 0, ompi_mpi_comm_world);
}

int main(int argc, char **argv)
{
    int rank;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(ompi_mpi_comm_world, &rank);
    for (int step = 1;; step++) {
        average_gradients();
        if (step % 10 == 0 && rank == 0)
            save_checkpoint();
    }
}
