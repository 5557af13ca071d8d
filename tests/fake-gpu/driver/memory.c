/* Device memory and pinned memory, both of which are ordinary pages. */
#include <pthread.h>
#include <sys/mman.h>

#include "parts.h"

struct region {
    struct region *next;
    char *start;
    size_t bytes;
    enum memory_kind kind;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct region *regions;

void *allocate(size_t bytes, enum memory_kind kind)
{
    bytes = bytes ?: 1;
    char *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    struct region *region = malloc(sizeof(*region));
    pthread_mutex_lock(&lock);
    *region = (struct region){regions, start, bytes, kind};
    regions = region;
    pthread_mutex_unlock(&lock);
    return start;
}

static struct region **find_region(const char *memory)
{
    struct region **at = &regions;
    while (*at && (memory < (*at)->start || memory >= (*at)->start + (*at)->bytes))
        at = &(*at)->next;
    return at;
}

enum memory_kind kind_of(const void *memory)
{
    pthread_mutex_lock(&lock);
    const struct region *region = *find_region(memory);
    const enum memory_kind kind = region ? region->kind : PAGEABLE;
    pthread_mutex_unlock(&lock);
    return kind;
}

void release(void *memory)
{
    if (!memory)
        return;
    wait_for_all_alone();
    pthread_mutex_lock(&lock);
    struct region **at = find_region(memory), *region = *at;
    if (region) {
        *at = region->next;
        munmap(region->start, region->bytes);
        free(region);
    }
    pthread_mutex_unlock(&lock);
}
