#include <pthread.h>

#include "steps.h"

static pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_mutex_t stats_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_hold_one;

static void *resize_table(void *unused)
{
    pthread_rwlock_wrlock(&table_lock);
    pthread_barrier_wait(&both_hold_one);
    pthread_mutex_lock(&stats_lock);
    return NULL;
}

static void *export_stats(void *unused)
{
    pthread_mutex_lock(&stats_lock);
    pthread_barrier_wait(&both_hold_one);
    pthread_rwlock_rdlock(&table_lock);
    return NULL;
}

int main(void)
{
    pthread_t thread;

    pthread_barrier_init(&both_hold_one, NULL, 2);
    pthread_create(&thread, NULL, resize_table, NULL);
    pthread_create(&thread, NULL, export_stats, NULL);
    say("READY");
    for (;;)
        pause();
}
