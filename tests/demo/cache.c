/* A native extension with two bugs. */
#include <pthread.h>
#include <stddef.h>

struct shard {
    int rows;
};

static pthread_mutex_t index_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t pages_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t unlucky_timing;
static struct shard *volatile shards[4];

static void *evict_pages(void *unused)
{
    pthread_mutex_lock(&pages_lock);
    pthread_barrier_wait(&unlucky_timing);
    pthread_mutex_lock(&index_lock);
    return unused;
}

/* Takes the two locks in the opposite order to evict_pages. */
void cache_insert(void)
{
    pthread_t evictor;

    pthread_barrier_init(&unlucky_timing, NULL, 2);
    pthread_create(&evictor, NULL, evict_pages, NULL);
    pthread_mutex_lock(&index_lock);
    pthread_barrier_wait(&unlucky_timing);
    pthread_mutex_lock(&pages_lock);
}

/* Nothing ever fills shards. */
int cache_shard_rows(int index)
{
    return shards[index]->rows;
}
