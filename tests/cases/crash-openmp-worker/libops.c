#include <omp.h>

#include "steps.h"

void gather(void)
{
#pragma omp parallel num_threads(2)
    {
#pragma omp barrier
        if (omp_get_thread_num() == 1)
            write_to_null();
        pause();
    }
}
