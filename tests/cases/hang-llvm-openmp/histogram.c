#include <semaphore.h>

#include "steps.h"

#define MEMBERS 4

static sem_t free_buffers;

FRAME static void take_buffer(void)
{
    while (sem_wait(&free_buffers) < 0)
        continue;
}

FRAME static void build_histograms(void)
{
#pragma omp parallel for num_threads(MEMBERS) schedule(static, 1)
    for (int feature = 0; feature < MEMBERS; feature++) {
        /* Only the last feature is sparse, and needs a buffer. */
        if (feature == MEMBERS - 1)
            take_buffer();
    }
}

int main(void)
{
    sem_init(&free_buffers, 0, 1);
    build_histograms();
    say("READY");
    build_histograms();
    return 0;
}
