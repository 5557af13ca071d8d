/* Parks each thread under a stack that is hard to unwind in another way. */
#include <alloca.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>

#include "steps.h"

static sem_t never;

static FRAME void park(int unused)
{
    sem_wait(&never);
}

static FRAME void *in_signal_handler(void *unused)
{
    signal(SIGUSR1, park);
    raise(SIGUSR1);
    return unused;
}

static FRAME int compare(const void *left, const void *right)
{
    park(0);
    return 0;
}

static FRAME void *in_libc_callback(void *unused)
{
    int numbers[] = {2, 1};

    qsort(numbers, 2, sizeof(numbers[0]), compare);
    return unused;
}

static FRAME void grow_frames(size_t size)
{
    volatile char *buffer = alloca(size);

    buffer[0] = 1;
    if (size < 5000)
        grow_frames(size + 100);
    else
        park(0);
    buffer[1] = buffer[0];
}

static FRAME void *in_variable_frames(void *unused)
{
    grow_frames(100);
    return unused;
}

int main(void)
{
    pthread_t thread;

    sem_init(&never, 0, 0);
    pthread_create(&thread, NULL, in_signal_handler, NULL);
    pthread_create(&thread, NULL, in_libc_callback, NULL);
    pthread_create(&thread, NULL, in_variable_frames, NULL);
    say("READY");
    wait_for_test();
    return 0;
}
