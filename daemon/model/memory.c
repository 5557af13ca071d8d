#include "model/memory.h"

#include "base/alloc.h"
#include "base/text.h"
#include "record.h"

void memory_add(struct memory *memory, uint64_t start, const void *bytes, size_t size)
{
    if (size == 0 || start + size < start)
        return;
    VEC_PUSH(&memory->ranges, (struct memory_range){start, size, alloc_copy(bytes, size)});
    memory->is_sorted = false;
}

static int compare_ranges(const void *left, const void *right)
{
    const struct memory_range *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->size, a->size);
}

/* Drops each range that another contains. Ends then rise with starts, so the last range that
 * starts at or before an address is the only one that can hold it. */
static void sort_ranges(struct memory *memory)
{
    VEC_SORT(&memory->ranges, compare_ranges);
    size_t kept = 0;
    uint64_t covered = 0;
    VEC_FOREACH(range, &memory->ranges) {
        if (range->start + range->size <= covered) {
            free(range->bytes);
            continue;
        }
        covered = range->start + range->size;
        memory->ranges.items[kept++] = *range;
    }
    memory->ranges.count = kept;
    memory->is_sorted = true;
}

/* Reads a leading part of what is asked for, and returns its size. */
static size_t read_some(struct memory *memory, uint64_t address, uint8_t *bytes, size_t size)
{
    const size_t before = VEC_COUNT_BEFORE(&memory->ranges, each, each->start <= address);
    const struct memory_range *range = before ? &memory->ranges.items[before - 1] : NULL;
    if (range && address - range->start < range->size) {
        size = MIN(size, range->size - (address - range->start));
        memcpy(bytes, range->bytes + (address - range->start), size);
        return size;
    }
    size = MIN(size, SMALLEST_PAGE - address % SMALLEST_PAGE);
    return memory->read_live && memory->read_live(memory->context, address, bytes, size) ? size : 0;
}

bool memory_read(struct memory *memory, uint64_t address, void *bytes, size_t size)
{
    if (address + size < address)
        return false;
    if (!memory->is_sorted)
        sort_ranges(memory);
    for (size_t done = 0; done < size;) {
        const size_t got = read_some(memory, address + done, (uint8_t *)bytes + done, size - done);
        if (!got)
            return false;
        done += got;
    }
    return true;
}

char *memory_read_string(struct memory *memory, uint64_t address, size_t max_length)
{
    if (!memory->is_sorted)
        sort_ranges(memory);
    struct text text = {0};
    while (text.length < max_length) {
        char chunk[256];
        const size_t got = read_some(memory, address + text.length, (uint8_t *)chunk,
                                     MIN(sizeof(chunk), max_length - text.length));
        if (!got)
            break;
        const size_t length = strnlen(chunk, got);
        text_append(&text, chunk, length);
        if (length < got)
            break;
    }
    return text.data;
}

void memory_clear(struct memory *memory)
{
    VEC_FOREACH(range, &memory->ranges)
        free(range->bytes);
    VEC_FREE(&memory->ranges);
    *memory = (struct memory){0};
}
