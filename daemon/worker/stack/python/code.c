#include "worker/stack/python/code.h"

#include "base/macros.h"
#include "python_walk.h"

static void code_clear(struct code *code)
{
    free(code->name);
    free(code->file);
    free(code->lines);
    *code = (struct code){0};
}

static void read_code(struct heap heap, uint64_t address, struct code *code)
{
    const struct python_layout *layout = heap.layout;
    code->address = address;
    code->name = heap_string(heap, heap_word(heap, address + layout->code_name));
    code->file = heap_string(heap, heap_word(heap, address + layout->code_file));
    const uint64_t lines = code->lines_object = heap_word(heap, address + layout->code_lines);
    uint64_t length;
    if (memory_read(heap.memory, lines + layout->object_length, &length, sizeof(length)))
        code->lines = heap_bytes(heap, lines, PYTHON_MAX_LINE_TABLE_BYTES, &code->lines_size);
    code->first_line =
        (int32_t)heap_field(heap, address + layout->code_first_line, sizeof(int32_t));
    if (layout->code_first_traceable)
        code->first_traceable =
            (int32_t)heap_field(heap, address + layout->code_first_traceable, sizeof(int32_t));
}

/* What ran in the last round is still there. Only modules follow each other at one address. */
static bool was_replaced(const struct code_cache *cache, struct heap heap, const struct code *code)
{
    if (code->used_in == cache->round ||
        (code->used_in + 1 == cache->round && code->name && code->name[0] != '<'))
        return false;
    return !code->name || !code->file ||
           code->lines_object != heap_word(heap, code->address + heap.layout->code_lines) ||
           code->lines_size != MIN(heap_word(heap, code->lines_object + heap.layout->object_length),
                                   PYTHON_MAX_LINE_TABLE_BYTES) ||
           code->first_line != (int32_t)heap_field(heap,
                                                   code->address + heap.layout->code_first_line,
                                                   sizeof(int32_t));
}

const struct code *code_cache_get(struct code_cache *cache, struct heap heap, uint64_t address)
{
    struct code *code = &cache->slots[address % CODE_CACHE_SIZE];
    if (code->address != address || was_replaced(cache, heap, code)) {
        code_clear(code);
        read_code(heap, address, code);
    }
    code->used_in = cache->round;
    return code->name && code->file ? code : NULL;
}

void code_cache_clear(struct code_cache *cache)
{
    ARRAY_FOREACH(code, cache->slots)
        code_clear(code);
}
