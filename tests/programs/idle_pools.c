/* Healthy: an OpenMP team and a pool on a condition variable, all waiting for work. */
#include <pthread.h>

#include "steps.h"

static void *wait_for_work(void *unused)
{
    static pthread_cond_t work = PTHREAD_COND_INITIALIZER;
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

    pthread_mutex_lock(&lock);
    for (;;)
        pthread_cond_wait(&work, &lock);
    return unused;
}

int main(void)
{
    pthread_t thread;

#pragma omp parallel num_threads(8)
    usleep(1);
    for (int i = 0; i < 8; i++)
        pthread_create(&thread, NULL, wait_for_work, NULL);
    say("READY");
    wait_for_test();
    return 0;
}
