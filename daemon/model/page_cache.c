#include "model/page_cache.h"

#include "base/alloc.h"
#include "record.h"

#define CACHED_PAGES 2048

struct page {
    uint64_t address;
    bool is_readable;
    uint8_t bytes[SMALLEST_PAGE];
};

struct page_cache {
    struct memory cached;
    struct memory *source;
    struct page pages[CACHED_PAGES];
};

static bool read_cached(void *context, uint64_t address, void *bytes, size_t size)
{
    struct page_cache *cache = context;
    const uint64_t start = address - address % SMALLEST_PAGE;
    struct page *page = &cache->pages[start / SMALLEST_PAGE % CACHED_PAGES];
    if (page->address != start) {
        page->address = start;
        page->is_readable = memory_read(cache->source, start, page->bytes, SMALLEST_PAGE);
    }
    memcpy(bytes, page->bytes + (address - start), size);
    return page->is_readable;
}

struct memory *page_cache_new(struct memory *source)
{
    struct page_cache *cache = NEW(struct page_cache);
    cache->cached = (struct memory){.read_live = read_cached, .context = cache};
    cache->source = source;
    return &cache->cached;
}
