#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

static struct {
    pthread_mutex_t lock;
    int values[64];
} * cache;

int samples_create(void)
{
    pthread_mutexattr_t attributes;

    cache = mmap(NULL, sizeof(*cache), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (cache == MAP_FAILED)
        return 0;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    return pthread_mutex_init(&cache->lock, &attributes) == 0;
}

void samples_warm(void)
{
    pthread_mutex_lock(&cache->lock);
    /* An error path that forgets the lock. */
    if (access("missing-shard", R_OK) < 0)
        _exit(1);
    pthread_mutex_unlock(&cache->lock);
}

int samples_get(int index)
{
    pthread_mutex_lock(&cache->lock);
    int value = cache->values[index];
    pthread_mutex_unlock(&cache->lock);
    return value;
}
