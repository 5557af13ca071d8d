#include <pthread.h>
#include <stdatomic.h>

#include "steps.h"

static pthread_mutex_t sink_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_flushing;

static void *flush_loop(void *unused)
{
    pthread_mutex_lock(&sink_lock);
    is_flushing = 1;
    while (is_flushing)
        usleep(1000);
    pthread_mutex_unlock(&sink_lock);
    for (;;)
        sleep(1);
    return NULL;
}

void start_flush(void)
{
    pthread_t thread;

    pthread_create(&thread, NULL, flush_loop, NULL);
    while (!is_flushing)
        usleep(1000);
}

void finish_flush(void)
{
    is_flushing = 0;
}

void log_line(const char *line)
{
    pthread_mutex_lock(&sink_lock);
    say(line);
    pthread_mutex_unlock(&sink_lock);
}
