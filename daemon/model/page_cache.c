#include "model/page_cache.h"

#include "base/alloc.h"
#include "record.h"

struct page {
    uint64_t address, age;
    bool is_readable;
    uint8_t bytes[SMALLEST_PAGE];
};

struct page_cache {
    struct memory cached;
    struct memory *source;
    size_t count;
    uint64_t age; /* only pages of this age hold */
    struct page pages[];
};

static bool read_cached(void *context, uint64_t address, void *bytes, size_t size)
{
    struct page_cache *cache = context;
    const uint64_t start = address - address % SMALLEST_PAGE;
    struct page *page = &cache->pages[start / SMALLEST_PAGE % cache->count];
    if (page->address != start || page->age != cache->age) {
        page->address = start;
        page->age = cache->age;
        page->is_readable = memory_read(cache->source, start, page->bytes, SMALLEST_PAGE);
    }
    memcpy(bytes, page->bytes + (address - start), size);
    return page->is_readable;
}

struct memory *page_cache_new(struct memory *source, size_t pages)
{
    struct page_cache *cache = alloc_zeroed(1, sizeof(*cache) + pages * sizeof(*cache->pages));
    cache->cached = (struct memory){.read_live = read_cached, .context = cache};
    cache->source = source;
    cache->count = pages;
    return &cache->cached;
}

void page_cache_forget(struct memory *cached)
{
    ((struct page_cache *)cached->context)->age++;
}
