#include "worker/stack/python/dicts.h"

#include "base/text.h"

#define WORD 8ULL
#define MAX_ENTRIES 65536
#define DIGIT_BITS 30

/* From 3.13, an array of values starts with its capacity, size, and two flags. */
#define VALUES_HEADER_SIZE WORD
#define VALUES_ARE_VALID 3

struct entries {
    uint64_t first_key; /* each key is followed by its value */
    uint64_t count, stride;
    uint64_t values; /* if instances share the keys, the values are in this array instead */
};

static struct entries entries_of_keys(struct heap heap, uint64_t keys)
{
    if (heap.layout->version >= PYTHON_VERSION(3, 11)) {
        const uint64_t index_size = 1ULL << (heap_field(heap, keys + WORD + 1, 1) & 63);
        const bool has_hashes = heap_field(heap, keys + WORD + 2, 1) == 0;
        return (struct entries){keys + 4 * WORD + index_size + has_hashes * WORD,
                                heap_word(heap, keys + 3 * WORD), (2 + has_hashes) * WORD};
    }
    const uint64_t slots = heap_word(heap, keys + WORD);
    if (heap.layout->version == PYTHON_VERSION(3, 5))
        return (struct entries){keys + 5 * WORD, slots, 3 * WORD};
    const uint64_t index_width = slots <= UINT8_MAX ? 1 : slots <= UINT16_MAX ? 2 : 4;
    return (struct entries){keys + 6 * WORD + slots * index_width, heap_word(heap, keys + 4 * WORD),
                            3 * WORD};
}

static struct entries entries_of_dict(struct heap heap, uint64_t dict)
{
    if (!dict)
        return (struct entries){0};
    const uint64_t field = dict + heap.layout->dict_keys;
    if (heap.layout->version < PYTHON_VERSION(3, 0))
        return (struct entries){heap_word(heap, field) + WORD, heap_word(heap, field - WORD) + 1,
                                3 * WORD};
    struct entries entries = entries_of_keys(heap, heap_word(heap, field));
    entries.values = heap_word(heap, field + WORD);
    if (entries.values && heap.layout->version >= PYTHON_VERSION(3, 13))
        entries.values += VALUES_HEADER_SIZE;
    return entries;
}

uint64_t heap_number(struct heap heap, uint64_t object)
{
    const uint64_t field = object + heap.layout->object_length;
    uint64_t size = heap_word(heap, field), number = 0;
    if (heap.layout->version < PYTHON_VERSION(3, 0))
        return size; /* an int has its value there */
    if (heap.layout->version >= PYTHON_VERSION(3, 12))
        size >>= 3;
    for (uint64_t i = 0; size <= 3 && i < size; i++)
        number |= heap_field(heap, field + WORD + i * sizeof(uint32_t), sizeof(uint32_t))
                  << i * DIGIT_BITS;
    return number;
}

static bool is_key(struct heap heap, uint64_t object, const char *key)
{
    if (heap_word(heap, object + heap.layout->object_length) != strlen(key))
        return false;
    AUTO_FREE char *name = heap_string(heap, object);
    return string_equals(name, key);
}

static struct item item_at(struct heap heap, struct entries entries, uint64_t index)
{
    const uint64_t entry = entries.first_key + index * entries.stride;
    return (struct item){
        heap_word(heap, entry),
        heap_word(heap, entries.values ? entries.values + index * WORD : entry + WORD)};
}

static uint64_t find(struct heap heap, struct entries entries, const char *key)
{
    for (uint64_t i = 0; entries.count <= MAX_ENTRIES && i < entries.count; i++) {
        const struct item item = item_at(heap, entries, i);
        if (item.key && is_key(heap, item.key, key))
            return item.value;
    }
    return 0;
}

uint64_t dict_find_name(struct heap heap, uint64_t dict, const char *name)
{
    return find(heap, entries_of_dict(heap, dict), name);
}

/* From 3.11 an instance has no dict until one is asked for, only values for its class's keys. */
static struct entries entries_of_instance(struct heap heap, uint64_t instance)
{
    const struct python_layout *layout = heap.layout;
    const uint64_t type = heap_word(heap, instance + layout->object_type);
    /* Up to 3.12 a future, with its subclasses, has its dict as a field. A type has that offset
     * three words after its own dict. */
    const int64_t offset =
        (int64_t)heap_word(heap, type + (layout->type_dict_offset ?: layout->type_dict + 3 * WORD));
    if (layout->type_dict_offset || offset > 0)
        return entries_of_dict(heap, heap_word(heap, instance + offset));

    const uint64_t dict = heap_word(heap, instance - (layout->is_free_threaded ? 1 : 3) * WORD);
    if (dict && !(dict & 1))
        return entries_of_dict(heap, dict);
    struct entries entries =
        entries_of_keys(heap, heap_word(heap, type + layout->type_shared_keys));
    if (layout->version == PYTHON_VERSION(3, 11)) {
        entries.values = heap_word(heap, instance - 4 * WORD);
    } else if (layout->version == PYTHON_VERSION(3, 12)) {
        entries.values = dict ? dict + 1 : 0;
    } else {
        const uint64_t header = instance + heap_word(heap, type + layout->type_size);
        if (heap_field(heap, header + VALUES_ARE_VALID, 1) == 1)
            entries.values = header + VALUES_HEADER_SIZE;
        entries.count = MIN(entries.count, heap_field(heap, header, 1));
    }
    return entries.values ? entries : (struct entries){0};
}

uint64_t instance_find_attribute(struct heap heap, uint64_t instance, const char *name)
{
    return find(heap, entries_of_instance(heap, instance), name);
}

static bool list(struct heap heap, struct entries entries, size_t limit, item_list *items)
{
    for (uint64_t i = 0; i < MIN(entries.count, limit); i++) {
        const struct item item = item_at(heap, entries, i);
        if (item.key && item.value)
            VEC_PUSH(items, item);
    }
    return entries.count <= limit;
}

bool dict_list(struct heap heap, uint64_t dict, size_t limit, item_list *items)
{
    return list(heap, entries_of_dict(heap, dict), limit, items);
}

bool instance_list(struct heap heap, uint64_t instance, size_t limit, item_list *items)
{
    return list(heap, entries_of_instance(heap, instance), limit, items);
}

/* A set has its mask just before its table of keys and hashes. A deleted key has the hash -1. */
uint64_t set_list(struct heap heap, uint64_t set, size_t limit, item_list *items)
{
    const uint64_t table = heap_word(heap, set + heap.layout->set_table);
    const uint64_t mask = heap_word(heap, set + heap.layout->set_table - WORD);
    for (uint64_t i = 0; i <= MIN(mask, limit - 1); i++) {
        const uint64_t key = heap_word(heap, table + 2 * i * WORD);
        if (key && heap_word(heap, table + (2 * i + 1) * WORD) != UINT64_MAX)
            VEC_PUSH(items, (struct item){key});
    }
    return MIN(mask, limit) + 1;
}
