#include <omp.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>

#include "steps.h"

static void *volatile batches[64];
static char *volatile message;
static volatile long step;

static void report_progress(int number)
{
    free(message);
    message = malloc(4096);
    snprintf(message, 4096, "step %ld", step);
}

FRAME static void allocate_batches(void)
{
    for (;; step++) {
        free(batches[step % 64]);
        batches[step % 64] = malloc(2000 + step % 7 * 1000);
    }
}

static void *do_nothing(void *unused)
{
    return NULL;
}

int main(void)
{
    struct itimerval period = {{0, 10000}, {0, 10000}};
    pthread_t thread;

    /* OpenMP makes it a job, and malloc locks only once there has been a second thread. */
    omp_set_num_threads(1);
    pthread_create(&thread, NULL, do_nothing, NULL);
    pthread_join(thread, NULL);
    say("READY");
    signal(SIGALRM, report_progress);
    setitimer(ITIMER_REAL, &period, NULL);
    allocate_batches();
}
