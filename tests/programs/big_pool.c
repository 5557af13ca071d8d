/*
 * usage: big_pool THREADS. An OpenMP program, and so a job, whose threads wait for work some calls
 * deep. At a line on stdin it prints the monotonic time and crashes.
 */
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <time.h>

#include "steps.h"

#define DEPTH 12
#define STACK_SIZE (64 << 10)

static sem_t started, work;

static FRAME void wait_for_work(int depth)
{
    volatile char locals[200];

    locals[0] = 0;
    if (depth) {
        wait_for_work(depth - 1);
    } else {
        sem_post(&started);
        sem_wait(&work);
    }
    locals[1] = locals[0];
}

static FRAME void *blas_thread_server(void *unused)
{
    wait_for_work(DEPTH);
    return unused;
}

int main(int argc, char **argv)
{
    pthread_attr_t small;
    pthread_t thread;
    struct timespec now;

    sem_init(&started, 0, 0);
    sem_init(&work, 0, 0);
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, STACK_SIZE);
    for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : 1; left > 1; left--)
        if (pthread_create(&thread, &small, blas_thread_server, NULL) || sem_wait(&started))
            return 1;
#pragma omp parallel num_threads(1)
    say("READY");
    wait_for_test();
    clock_gettime(CLOCK_MONOTONIC, &now);
    printf("%ld.%09ld\n", now.tv_sec, now.tv_nsec);
    fflush(stdout);
    write_to_null();
    return 0;
}
