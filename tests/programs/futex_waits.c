/*
 * usage: futex_waits [COUNT]. Two threads wait from the start. A line on stdin wakes one of them,
 * and makes short waits: three that time out, and one on each of COUNT more futexes.
 */
#include <linux/futex.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>

#include "steps.h"

static int never_posted, batch_ready, brief_pause;

static long futex(int *word, int operation, int value, const struct timespec *timeout)
{
    return syscall(SYS_futex, word, operation | FUTEX_PRIVATE_FLAG, value, timeout, NULL, 0);
}

static FRAME void *wait_for_good(void *unused)
{
    futex(&never_posted, FUTEX_WAIT, 0, NULL);
    return unused;
}

static FRAME void *wait_for_batch(void *unused)
{
    futex(&batch_ready, FUTEX_WAIT, 0, NULL);
    return unused;
}

static FRAME void pause_briefly(int *word, int expected)
{
    futex(word, FUTEX_WAIT, expected, &(struct timespec){.tv_nsec = 1000});
}

int main(int argc, char **argv)
{
    const size_t count = argc > 1 ? strtoul(argv[1], NULL, 10) : 0;
    int *words = calloc(count + 1, sizeof(*words));
    pthread_t idler, consumer;

    pthread_create(&idler, NULL, wait_for_good, NULL);
    pthread_create(&consumer, NULL, wait_for_batch, NULL);
    say("READY");

    wait_for_test();
    futex(&batch_ready, FUTEX_WAKE, 1, NULL);
    pthread_join(consumer, NULL);
    for (int i = 0; i < 3; i++)
        pause_briefly(&brief_pause, 0);
    for (size_t i = 0; i < count; i++)
        pause_briefly(&words[i], 1);
    free(words);
    say("DONE");
    wait_for_test();
    return 0;
}
