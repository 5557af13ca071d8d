/* usage: crash_among_threads [POOL_SIZE]
 * One thread crashes while the main thread, a logger and a pool of 20 wait. */
#include <pthread.h>
#include <stdlib.h>

#include "steps.h"

#define POOL_SIZE 20

static pthread_barrier_t all_in_place;

static FRAME void stay(void)
{
    pthread_barrier_wait(&all_in_place);
    for (;;)
        pause();
}

static FRAME void *pool_worker(void *unused)
{
    stay();
    return unused;
}

static FRAME void *write_log(void *unused)
{
    stay();
    return unused;
}

static FRAME void *decode_image(void *unused)
{
    pthread_barrier_wait(&all_in_place);
    write_to_null();
    return unused;
}

int main(int argc, char **argv)
{
    const int pool_size = argc > 1 ? (int)strtol(argv[1], NULL, 10) : POOL_SIZE;
    pthread_t thread;

    pthread_barrier_init(&all_in_place, NULL, pool_size + 3);
    for (int i = 0; i < pool_size; i++)
        pthread_create(&thread, NULL, pool_worker, NULL);
    pthread_create(&thread, NULL, write_log, NULL);
    pthread_create(&thread, NULL, decode_image, NULL);
    stay();
    return 0;
}
