#include "worker/groups/cxx_objects.h"

#include "base/alloc.h"

#define MAX_STRING 128
#define SMALLEST_OBJECT 256 /* a smaller size is taken for another allocator's data */
#define LONGEST_INLINE_STRING 15

uint64_t cxx_word(struct memory *memory, uint64_t address)
{
    uint64_t word;
    return memory_read(memory, address, &word, sizeof(word)) ? word : 0;
}

uint32_t cxx_half_word(struct memory *memory, uint64_t address)
{
    uint32_t half;
    return memory_read(memory, address, &half, sizeof(half)) ? half : 0;
}

uint64_t cxx_end_of(struct memory *memory, uint64_t object, uint64_t largest)
{
    const uint64_t chunk = cxx_word(memory, object - WORD) & ~(2 * WORD - 1);
    return object + (chunk >= SMALLEST_OBJECT && chunk < largest ? chunk : largest);
}

/* Before its functions, a vtable has the offset to the whole object, and then the type_info. */
char *cxx_class_of(struct memory *memory, uint64_t object)
{
    const uint64_t table = object % WORD ? 0 : cxx_word(memory, object);
    uint64_t head[2];
    if (!table || table % WORD || !memory_read(memory, table - sizeof(head), head, sizeof(head)) ||
        head[0] || !head[1])
        return NULL;
    return memory_read_string(memory, cxx_word(memory, head[1] + WORD), MAX_STRING);
}

/* The old kind is only a pointer, and the length and the capacity lie before the characters. */
char *cxx_string(struct memory *memory, uint64_t address, enum cxx_string_size size)
{
    const uint64_t data = cxx_word(memory, address);
    struct {
        uint64_t length, capacity;
    } string;
    char bytes[MAX_STRING + 1];
    if (!memory_read(memory, size == CXX_STRING_OLD ? data - 3 * WORD : address + WORD, &string,
                     sizeof(string)) ||
        string.length > MAX_STRING)
        return NULL;
    const bool is_inline = size == CXX_STRING_NEW && data == address + 2 * WORD;
    if (string.length > (is_inline ? LONGEST_INLINE_STRING : string.capacity) ||
        !memory_read(memory, data, bytes, string.length + 1) ||
        strnlen(bytes, string.length + 1) != string.length)
        return NULL;
    return string_copy(bytes);
}

struct cxx_vector cxx_vector(struct memory *memory, uint64_t address)
{
    struct {
        uint64_t begin, end, limit;
    } vector;
    if (!memory_read(memory, address, &vector, sizeof(vector)) || vector.begin % WORD ||
        !vector.begin || vector.begin > vector.end || vector.end > vector.limit)
        return (struct cxx_vector){0};
    return (struct cxx_vector){vector.begin, vector.end - vector.begin};
}
