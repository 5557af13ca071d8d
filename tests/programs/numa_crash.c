/* Crashes as soon as NUMA balancing has made the pages of its deep stack PROT_NONE. */
#include <pthread.h>
#include <sys/resource.h>

#include "steps.h"

#define DEPTH 60

static long faults_so_far(void)
{
    struct rusage usage;

    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_minflt;
}

/* A resident page faults only when the balancer has protected it. */
static int touch_faults(volatile char *byte)
{
    long before = faults_so_far();

    *byte = 1;
    return faults_so_far() != before;
}

static FRAME void descend(int depth, volatile char *outermost)
{
    volatile char padding[2048];

    padding[0] = 1;
    if (depth > 1) {
        descend(depth - 1, outermost);
    } else {
        touch_faults(outermost);
        /* The balancer scans upwards, so it reaches the outermost frame last. */
        while (!touch_faults(outermost))
            continue;
        write_to_null();
    }
    padding[1] = padding[0];
}

static void *idle(void *unused)
{
    pause();
    return unused;
}

int main(void)
{
    volatile char outermost = 0;
    pthread_t thread;

    /* The balancer leaves the local pages of a single-threaded process alone. */
    pthread_create(&thread, NULL, idle, NULL);
    descend(DEPTH, &outermost);
    return 0;
}
