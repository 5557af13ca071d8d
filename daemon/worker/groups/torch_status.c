/* The layouts are those of logger.hpp and the two backends' headers in torch/csrc/distributed/c10d.
 */
#include "worker/groups/torch_status.h"

#include <pthread.h>

#include "base/alloc.h"
#include "base/text.h"
#include "worker/groups/torch_works.h"

#define MAX_THREADS 1024
#define LARGEST_GAP (8 * WORD)
#define TRIES 3

/* A ProcessGroupStatus has three counts, three names, and then sizes. */
enum {
    LAST_ENQUEUED = 0,
    LAST_COMPLETED = 2 * WORD,
    ENQUEUED_NAME = 3 * WORD,
};

struct status {
    int64_t enqueued, completed; /* -1 at first */
    char *name;                  /* of the last that was enqueued */
    uint64_t elements;
};

/* In a ProcessGroupGloo, back from the end of its local_id_. Between them lie two condition
 * variables and a mutex, and then a deque. */
enum {
    GLOO_SEQUENCE = 2 * WORD,
    GLOO_IN_PROGRESS =
        GLOO_SEQUENCE + 2 * sizeof(pthread_cond_t) + sizeof(pthread_mutex_t) + CXX_VECTOR_SIZE,
    GLOO_COUNTER = GLOO_IN_PROGRESS + 10 * WORD + sizeof(uint32_t),
    GLOO_THREADS = GLOO_COUNTER + sizeof(uint32_t) + CXX_VECTOR_SIZE,
};

/* The address of the backend's pointer to an object of that class, or 0. make_shared() puts an
 * object just after its counts, whose class names it. The search ends where the backend does. */
static uint64_t find_pointer(const struct backend *backend, const char *classes, bool is_shared)
{
    struct memory *memory = backend->memory;
    const uint64_t end = cxx_end_of(memory, backend->address, LARGEST_BACKEND);
    const uint64_t table = cxx_word(memory, backend->address);
    for (uint64_t at = backend->address + WORD, word = cxx_word(memory, at), next;
         at < end && word != table; at += WORD, word = next) {
        next = cxx_word(memory, at + WORD);
        AUTO_FREE char *class = !is_shared                ? cxx_class_of(memory, word)
                                : word == next + 2 * WORD ? cxx_class_of(memory, next)
                                                          : NULL;
        if (string_matches(class, classes))
            return at;
    }
    return 0;
}

/* Gloo's sequence counts sends and receives too, and its threads can finish out of order. */
static bool count_on_gloo_at(struct memory *memory, uint64_t end, struct rank_group *group)
{
    const struct cxx_vector threads = cxx_vector(memory, end - GLOO_THREADS);
    const struct cxx_vector works = cxx_vector(memory, end - GLOO_IN_PROGRESS);
    const uint64_t count = cxx_half_word(memory, end - GLOO_COUNTER);
    if (!works.bytes || works.bytes != threads.bytes || works.bytes > MAX_THREADS * WORD ||
        cxx_word(memory, end - GLOO_SEQUENCE) < group->enqueued)
        return false;
    uint64_t unfinished = 0;
    for (uint64_t at = 0; at < works.bytes; at += WORD)
        unfinished += cxx_word(memory, works.items + at) != 0;
    if (unfinished * WORD == works.bytes)
        unfinished = MAX(unfinished, group->enqueued - group->completed);
    group->enqueued = count;
    group->completed = count - MIN(count, unfinished);
    return true;
}

/* Releases put more members between those and the pointer to the status. */
static bool count_on_gloo(struct memory *memory, uint64_t pointer, const struct status *status,
                          struct rank_group *group)
{
    group->enqueued = MAX(status->enqueued, 0);
    group->completed = MAX(status->completed, 0);
    group->has_completed = true;
    for (uint64_t gap = 0; gap <= LARGEST_GAP && status->completed <= status->enqueued;
         gap += WORD) {
        if (!count_on_gloo_at(memory, pointer - gap, group))
            continue;
        if (*status->name)
            VEC_PUSH(&group->collectives,
                     (struct collective){group->enqueued, collective_name_of_type(status->name),
                                         status->elements});
        return true;
    }
    return false;
}

/* The status mixes the numbers of collectives with those of sends and receives. The backend has
 * them apart, before its id and its prefix for the log. Some releases have an exception between. */
static bool read_sequences(const struct backend *backend, uint64_t pointer, uint64_t *collectives,
                           uint64_t *transfers)
{
    for (uint64_t at = pointer - backend->string_size; at >= pointer - LARGEST_GAP; at -= WORD) {
        AUTO_FREE char *prefix = cxx_string(backend->memory, at, backend->string_size);
        if (!string_starts_with(prefix, "[PG "))
            continue;
        const uint64_t last = at - 2 * WORD - (cxx_word(backend->memory, at - 2 * WORD) ? 0 : WORD);
        const uint64_t operations = cxx_word(backend->memory, last);
        *collectives = operations ? cxx_word(backend->memory, last - 2 * WORD) : 0;
        *transfers = operations ? cxx_word(backend->memory, last - WORD) : 0;
        return operations <= UINT32_MAX && *collectives <= UINT32_MAX;
    }
    return false;
}

static bool count_on_nccl(const struct backend *backend, uint64_t pointer,
                          const struct status *status, struct rank_group *group)
{
    uint64_t transfers;
    const bool is_coalesced = string_equals(status->name, "COALESCED");
    /* 2.5 counts a batch of sends and receives as a collective, though only some ranks make it. */
    if (!read_sequences(backend, pointer, &group->enqueued, &transfers) ||
        (is_coalesced && !status->elements && !transfers) || !torch_works_read(backend, group))
        return false;
    const struct collective *oldest = group->collectives.count ? group->collectives.items : NULL;
    /* A collective has no work while it connects, in a CUDA graph, or with a blocking wait. */
    group->has_completed = oldest || MAX(status->enqueued, 0) == (int64_t)group->enqueued ||
                           string_matches(status->name, "SEND|RECV*") ||
                           (is_coalesced && !status->elements);
    group->completed = oldest ? oldest->number - 1 : group->has_completed ? group->enqueued : 0;
    return true;
}

static bool read_once(const struct backend *backend, uint64_t pointer, struct rank_group *group)
{
    struct memory *memory = backend->memory;
    const uint64_t address = cxx_word(memory, pointer);
    AUTO_FREE char *name = cxx_string(memory, address + ENQUEUED_NAME, backend->string_size);
    const struct status status = {
        (int64_t)cxx_word(memory, address + LAST_ENQUEUED),
        (int64_t)cxx_word(memory, address + LAST_COMPLETED), name,
        cxx_word(memory, address + ENQUEUED_NAME + 3ULL * backend->string_size)};
    return name && status.completed >= -1 &&
           (string_equals(group->backend, "gloo")
                ? count_on_gloo(memory, pointer, &status, group)
                : count_on_nccl(backend, pointer, &status, group)) &&
           (int64_t)cxx_word(memory, address + LAST_ENQUEUED) == status.enqueued;
}

void torch_status_read(const struct backend *backend, struct rank_group *group)
{
    struct memory *memory = backend->memory;
    const uint64_t options = find_pointer(backend, "N4c10d*ProcessGroup*7OptionsE", false);
    group->timeout_ms = options ? cxx_word(memory, cxx_word(memory, options) + 2 * WORD) : 0;
    const uint64_t pointer = find_pointer(backend, "*N4c10d18ProcessGroupStatusE*", true);
    for (int i = 0; pointer && i < TRIES && !group->has_enqueued; i++) {
        struct rank_group counted = {.backend = string_copy(group->backend)};
        if (read_once(backend, pointer, &counted)) {
            group->has_enqueued = true;
            group->has_completed = counted.has_completed;
            group->enqueued = counted.enqueued;
            group->completed = counted.completed;
            group->transfer_age_us = counted.transfer_age_us;
            SWAP(group->collectives, counted.collectives);
        }
        schema_clear(&rank_group_schema, &counted);
    }
}
