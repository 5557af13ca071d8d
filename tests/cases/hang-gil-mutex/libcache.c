#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

static pthread_mutex_t cache_mutex = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool evicting, reading;

void cache_evict(void (*notify)(void))
{
    pthread_mutex_lock(&cache_mutex);
    evicting = 1;
    while (!reading)
        usleep(1000);
    notify();
    pthread_mutex_unlock(&cache_mutex);
}

void wait_for_eviction(void)
{
    while (!evicting)
        usleep(1000);
}

int cache_size(void)
{
    reading = 1;
    pthread_mutex_lock(&cache_mutex);
    pthread_mutex_unlock(&cache_mutex);
    return 0;
}
