#include <omp.h>

#include "steps.h"

static omp_lock_t counts_lock;
static long total;

static FRAME void merge_counts(long count)
{
    omp_set_lock(&counts_lock);
    if (count == 0)
        return;
    total += count;
    omp_unset_lock(&counts_lock);
}

int main(void)
{
    omp_init_lock(&counts_lock);
    say("READY");
#pragma omp parallel num_threads(3)
    {
        if (omp_get_thread_num() == 0)
            merge_counts(0);
#pragma omp barrier
        if (omp_get_thread_num() == 2)
            merge_counts(5);
    }
    return total == 5;
}
