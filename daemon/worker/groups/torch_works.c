/* The layouts are those of Work.hpp and ProcessGroupNCCL.hpp in torch/csrc/distributed/c10d. */
#include "worker/groups/torch_works.h"

#include <pthread.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"

#define WORK_CLASS "N4c10d16ProcessGroupNCCL8WorkNCCLE"
#define LARGEST_WORK 512
#define WORKS_SEARCHED 256
#define LONGEST_TIMEOUT_MS (100ULL * 366 * DAY / MILLISECOND)
#define TYPE_COALESCED 17

/* In a Work: its counts, a mutex, a condition, a flag, an exception and its rank come first. */
enum {
    TYPE = 4 * WORD + sizeof(pthread_mutex_t) + sizeof(pthread_cond_t) + sizeof(uint32_t),
    END_OF_WORK = TYPE + sizeof(uint32_t) + 4 * WORD,
};

/* In a WorkNCCL. Releases differ in what comes before these. */
struct timing {
    uint64_t timeout_ms, extra_timeout_ms, started_ns, number;
    uint8_t is_point_to_point; /* from 2.6 on */
    uint64_t elements;
};

/* By OpType. Sends and receives count by themselves, and have no name here. */
static const char *const names[] = {"broadcast",
                                    "all_reduce",
                                    "all_reduce_coalesced",
                                    "reduce",
                                    "all_gather",
                                    "all_gather_base",
                                    "all_gather_coalesced",
                                    "gather",
                                    "scatter",
                                    "reduce_scatter",
                                    "all_to_all_base",
                                    "all_to_all",
                                    NULL,
                                    NULL,
                                    NULL,
                                    "barrier",
                                    "reduce_scatter_base",
                                    "coalesced collective",
                                    "all_reduce_sparse"};

/* A std::list is a ring, whose head lies in the backend. Each node has two links and then its work.
 */
static uint64_t find_list(const struct backend *backend)
{
    struct memory *memory = backend->memory;
    const uint64_t end = cxx_end_of(memory, backend->address, LARGEST_BACKEND);
    for (uint64_t at = backend->address; at < end; at += WORD) {
        const uint64_t node = cxx_word(memory, at);
        AUTO_FREE char *class = node != at && node && cxx_word(memory, node + WORD) == at
                                    ? cxx_class_of(memory, node + 2 * WORD)
                                    : NULL;
        if (string_equals(class, WORK_CLASS))
            return at;
    }
    return 0;
}

/* The search begins after a weak pointer, two names and a device, whose unused bytes could pass for
 * anything. */
static bool read_timing(const struct backend *backend, uint64_t work, struct timing *timing)
{
    for (uint64_t at = work + END_OF_WORK + 3 * WORD + 2ULL * backend->string_size;
         at < work + LARGEST_WORK; at += WORD)
        if (memory_read(backend->memory, at, timing, sizeof(*timing)) &&
            timing->timeout_ms <= LONGEST_TIMEOUT_MS &&
            timing->extra_timeout_ms < timing->timeout_ms && timing->started_ns / 1000 > SECOND &&
            timing->number && timing->number <= UINT32_MAX)
            return true;
    return false;
}

bool torch_works_read(const struct backend *backend, struct rank_group *group)
{
    struct memory *memory = backend->memory;
    const uint64_t head = find_list(backend);
    uint64_t node = head ? cxx_word(memory, head) : 0;
    for (int i = 0;
         i < WORKS_SEARCHED && node != head && group->collectives.count < COLLECTIVES_KEPT;
         i++, node = cxx_word(memory, node)) {
        const uint64_t work = node + 2 * WORD;
        const uint8_t type = cxx_half_word(memory, work + TYPE);
        struct timing timing;
        if (!read_timing(backend, work, &timing))
            return false;
        const uint64_t age_us = backend->now_us - MIN(backend->now_us, timing.started_ns / 1000);
        if (type < ARRAY_SIZE(names) &&
            (!names[type] || (type == TYPE_COALESCED && timing.is_point_to_point))) {
            group->transfer_age_us = MAX(group->transfer_age_us, MAX(age_us, 1));
            continue;
        }
        if (timing.number > group->enqueued ||
            (group->collectives.count && timing.number < VEC_END(&group->collectives)[-1].number))
            return false;
        if (!rank_group_find(group, timing.number))
            VEC_PUSH(&group->collectives,
                     (struct collective){
                         timing.number,
                         string_copy(type < ARRAY_SIZE(names) ? names[type] : "collective"),
                         timing.elements, .age_us = age_us});
    }
    return true;
}
