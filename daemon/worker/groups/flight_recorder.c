/* The layouts are those of FlightRecorder.hpp in torch/csrc/distributed/c10d. */
#include "worker/groups/flight_recorder.h"

#include <pthread.h>

#include "base/alloc.h"
#include "base/text.h"
#include "worker/groups/library_symbols.h"
#include "worker/stack/python/frames.h"

#define SMALLEST_ENTRY 192
#define LARGEST_ENTRY 2048
#define ENTRIES_SEARCHED 4096
#define FRAMES_SEARCHED 64
#define MAX_DIMENSIONS 8

/* In the recorder. */
enum {
    ENTRIES = WORD + sizeof(pthread_mutex_t),
    MAX_ENTRIES = ENTRIES + CXX_VECTOR_SIZE,
    NEXT_ENTRY = MAX_ENTRIES + WORD,
    NEXT_ID = NEXT_ENTRY + WORD,
};

struct ring {
    struct memory *memory;
    enum cxx_string_size string_size;
    /* In an entry, from the description of its group on. The group's name follows that. */
    uint64_t number_at, title_at, traceback_at;
    uint64_t entries, entry_size, count, next;
    uint64_t head_size; /* of an entry, up to that description */
};

static uint64_t find_recorder(struct images *images, const char *backend)
{
    struct elf_symbol symbols[] = {
        {"_ZZN4c10d14FlightRecorderIN3c105EventEE3getEvE8instance"},
        {"_ZZN4c10d14FlightRecorderIN2at4cuda9CUDAEventEE3getEvE8instance"},
        {"_ZZN4c10d14FlightRecorderIN3c104cuda9CUDAEventEE3getEvE8instance"},
        {"_ZZN4c10d14FlightRecorder3getEvE8instance"},  /* 2.6 */
        {"_ZZN4c10d15NCCLTraceBuffer3getEvE8instance"}, /* 2.5 */
    };
    const bool is_gloo = string_equals(backend, "gloo");
    if (is_gloo)
        library_find_symbols(images, "libtorch_cpu.so", symbols, 1);
    else
        library_find_symbols(images, "libtorch_cuda.so|libtorch_hip.so", symbols + 1,
                             ARRAY_SIZE(symbols) - 1);
    ARRAY_FOREACH(symbol, symbols)
        if (symbol->address)
            return cxx_word(&images->snapshot->memory, symbol->address);
    return 0;
}

static uint64_t entry_at(const struct ring *ring, uint64_t age)
{
    const uint64_t index = (ring->next + ring->count - 1 - age) % ring->count;
    return ring->entries + index * ring->entry_size + ring->head_size;
}

/* "nccl:all_reduce" */
static char *title_of(const struct ring *ring, uint64_t entry)
{
    AUTO_FREE char *title = cxx_string(ring->memory, entry + ring->title_at, ring->string_size);
    return string_matches(title, "?*:?*") ? TAKE(title) : NULL;
}

/* Releases differ in an entry's size, and in its head. Until a ring is full, its cursor says how
 * many entries it holds. Older releases leave that at 0, and then the next id does. */
static bool find_layout(struct ring *ring, uint64_t recorder)
{
    const struct cxx_vector entries = cxx_vector(ring->memory, recorder + ENTRIES);
    ring->entries = entries.items;
    ring->next = cxx_word(ring->memory, recorder + NEXT_ENTRY);
    const uint64_t counts[] = {cxx_word(ring->memory, recorder + MAX_ENTRIES), ring->next,
                               cxx_word(ring->memory, recorder + NEXT_ID)};
    ARRAY_FOREACH(count, counts) {
        if (!*count || entries.bytes % *count || ring->next > *count)
            continue;
        ring->count = *count;
        ring->entry_size = entries.bytes / *count;
        for (ring->head_size = 2 * WORD; ring->head_size <= 3 * WORD; ring->head_size += WORD) {
            AUTO_FREE char *title = title_of(ring, entry_at(ring, 0));
            if (title && ring->entry_size >= SMALLEST_ENTRY && ring->entry_size <= LARGEST_ENTRY)
                return true;
        }
    }
    return false;
}

/* A SmallVector that has not grown points just past its own size and capacity. */
static uint64_t find_small_vector(const struct ring *ring, uint64_t entry, uint32_t capacity)
{
    for (uint64_t at = entry + ring->traceback_at; at < entry - ring->head_size + ring->entry_size;
         at += WORD)
        if (cxx_word(ring->memory, at) == at + 2 * WORD &&
            cxx_half_word(ring->memory, at + WORD + sizeof(uint32_t)) == capacity)
            return at;
    return 0;
}

/* Each input's count of dimensions comes first, then each output's, and then all their sizes. */
static uint64_t elements_of(const struct ring *ring, uint64_t entry)
{
    const uint64_t inputs = find_small_vector(ring, entry, 4);
    const uint64_t sizes = find_small_vector(ring, entry, MAX_DIMENSIONS);
    const uint64_t outputs = inputs + 6 * WORD + CXX_VECTOR_SIZE;
    if (!inputs || sizes != outputs + 6 * WORD + CXX_VECTOR_SIZE ||
        !cxx_half_word(ring->memory, inputs + WORD))
        return 0;
    const uint64_t dimensions = cxx_word(ring->memory, inputs + 2 * WORD);
    uint64_t elements =
        dimensions <= MIN(cxx_half_word(ring->memory, sizes + WORD), MAX_DIMENSIONS);
    for (uint64_t i = 0; elements && i < dimensions; i++)
        elements *= cxx_word(ring->memory, sizes + (2 + i) * WORD);
    return elements;
}

/* A traceback is a list of code objects, each with an offset into it. */
static char *caller_of(struct python *python, const struct ring *ring, uint64_t entry)
{
    const uint64_t traceback = cxx_word(ring->memory, entry + ring->traceback_at);
    AUTO_FREE char *class = cxx_class_of(ring->memory, traceback);
    if (!string_equals(class, "N5torch17CapturedTracebackE"))
        return NULL;
    const struct cxx_vector frames = cxx_vector(ring->memory, traceback + WORD);
    for (uint64_t i = 0; i < MIN(frames.bytes / (2 * WORD), FRAMES_SEARCHED); i++) {
        const uint64_t frame = frames.items + i * 2 * WORD;
        const struct code *code =
            code_cache_get(&python->codes, python->heap, cxx_word(ring->memory, frame));
        if (code && python_file_is_own(code->file))
            return string_format(
                "%s (%s:%u)", code->name, path_base_name(code->file),
                python_line_of(python->heap, code,
                               (int32_t)cxx_half_word(ring->memory, frame + WORD)));
    }
    return NULL;
}

static bool is_wanted(const struct rank_group *group, uint64_t number)
{
    const struct collective *known = rank_group_find(group, number);
    return group->has_completed && number >= group->completed && number <= group->enqueued &&
           number < group->completed + COLLECTIVES_KEPT && !(known && known->is_recorded);
}

static void add_entry(struct python *python, const struct ring *ring, uint64_t entry,
                      struct rank_group *group)
{
    const uint64_t number = cxx_word(ring->memory, entry + ring->number_at);
    AUTO_FREE char *title = is_wanted(group, number) ? title_of(ring, entry) : NULL;
    /* A send or a receive carries the number of the collective before it. */
    if (!title || string_matches(title, "*:send*|*:recv*|*:coalesced"))
        return;
    const char *name = string_ends_with(title, "_barrier") ? "barrier" : strchr(title, ':') + 1;
    const size_t at = VEC_COUNT_BEFORE(&group->collectives, each, each->number < number);
    struct collective *call =
        rank_group_find(group, number)
            ? &group->collectives.items[at]
            : VEC_INSERT(&group->collectives, at, (struct collective){number});
    string_replace(&call->name, string_copy(name + (*name == '_')));
    call->elements = elements_of(ring, entry) ?: call->elements;
    call->caller = caller_of(python, ring, entry);
    call->is_recorded = true;
}

void flight_recorder_read(struct python *python, struct images *images, const char *backend,
                          enum cxx_string_size string_size, rank_group_list *groups)
{
    struct ring ring = {&images->snapshot->memory, string_size, .number_at = 2ULL * string_size};
    ring.title_at = ring.number_at + 3 * WORD;
    ring.traceback_at = ring.title_at + string_size;
    const uint64_t recorder = find_recorder(images, backend);
    if (!recorder || !find_layout(&ring, recorder))
        return;
    for (uint64_t age = 0; age < MIN(ring.count, ENTRIES_SEARCHED); age++) {
        const uint64_t entry = entry_at(&ring, age);
        AUTO_FREE char *name = cxx_string(ring.memory, entry + string_size, string_size);
        VEC_FOREACH(group, groups)
            if (name && string_equals(group->name, name) && string_equals(group->backend, backend))
                add_entry(python, &ring, entry, group);
    }
}
