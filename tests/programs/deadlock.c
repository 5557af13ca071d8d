/*
 * usage: deadlock mutex|join. Two threads wait for each other.
 * A line on stdin breaks the mutex cycle, and the program lives on.
 */
#include <pthread.h>
#include <string.h>

#include "steps.h"

static pthread_mutex_t model_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t all_set;
static pthread_t first, second;

static FRAME void *update_model(void *unused)
{
    pthread_mutex_lock(&model_lock);
    pthread_barrier_wait(&all_set);
    pthread_mutex_lock(&queue_lock);
    pthread_mutex_unlock(&model_lock);
    return unused;
}

static FRAME void *drain_queue(void *unused)
{
    pthread_mutex_lock(&queue_lock);
    pthread_barrier_wait(&all_set);
    pthread_mutex_lock(&model_lock);
    return unused;
}

static FRAME void *stop_reader(void *unused)
{
    pthread_barrier_wait(&all_set);
    pthread_join(second, NULL);
    return unused;
}

/* Joins by way of a third thread, since glibc refuses a join of two with EDEADLK. */
static FRAME void *stop_prefetcher(void *unused)
{
    pthread_join(first, NULL);
    return unused;
}

static FRAME void *stop_writer(void *unused)
{
    pthread_t third;

    pthread_barrier_wait(&all_set);
    pthread_create(&third, NULL, stop_prefetcher, NULL);
    pthread_join(third, NULL);
    return unused;
}

int main(int argc, char **argv)
{
    int by_join = argc > 1 && strcmp(argv[1], "join") == 0;

    pthread_barrier_init(&all_set, NULL, 3);
    pthread_create(&first, NULL, by_join ? stop_reader : update_model, NULL);
    pthread_create(&second, NULL, by_join ? stop_writer : drain_queue, NULL);
    pthread_barrier_wait(&all_set);
    say("READY");

    wait_for_test();
    /* glibc lets any thread unlock a default mutex. */
    pthread_mutex_unlock(&queue_lock);
    pthread_join(first, NULL);
    pthread_join(second, NULL);
    say("FREE");
    wait_for_test();
    return 0;
}
