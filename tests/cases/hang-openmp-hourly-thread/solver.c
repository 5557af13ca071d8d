#include <omp.h>
#include <pthread.h>
#include <semaphore.h>

#include "steps.h"

static sem_t block_ready;

static void *rotate_logs(void *unused)
{
    for (;;)
        sleep(3600);
    return NULL;
}

FRAME static void wait_for_block(void)
{
    say("READY");
    sem_wait(&block_ready);
}

int main(void)
{
    pthread_t rotator;

    sem_init(&block_ready, 0, 0);
    pthread_create(&rotator, NULL, rotate_logs, NULL);
#pragma omp parallel num_threads(3)
    if (omp_get_thread_num() == 1)
        wait_for_block();
}
