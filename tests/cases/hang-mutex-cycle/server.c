#include <pthread.h>

#include "steps.h"

static pthread_mutex_t batch_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t all_hold_one;

static void *lock_both(pthread_mutex_t *first, pthread_mutex_t *second)
{
    pthread_mutex_lock(first);
    pthread_barrier_wait(&all_hold_one);
    pthread_mutex_lock(second);
    return NULL;
}

static void *load_batch(void *unused)
{
    return lock_both(&batch_lock, &cache_lock);
}

static void *evict_cache(void *unused)
{
    return lock_both(&cache_lock, &log_lock);
}

static void *flush_log(void *unused)
{
    return lock_both(&log_lock, &batch_lock);
}

int main(void)
{
    pthread_t thread;

    pthread_barrier_init(&all_hold_one, NULL, 3);
    pthread_create(&thread, NULL, load_batch, NULL);
    pthread_create(&thread, NULL, evict_cache, NULL);
    pthread_create(&thread, NULL, flush_log, NULL);
    say("READY");
    for (;;)
        usleep(100000);
}
