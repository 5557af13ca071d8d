/* Scratch space for programs that can be preempted, where another thread would find the CPU's in
 * use. Include it first, and claim each space before its use. */
#pragma once

#include "common.h"

#ifndef THREADS_WITH_SCRATCH
#define THREADS_WITH_SCRATCH 512
#endif
#define MAX_SCRATCH_SIZE 4224

static const char empty_scratch[MAX_SCRATCH_SIZE];

#undef DEFINE_SCRATCH
#define DEFINE_SCRATCH(name)                                                                       \
    _Static_assert(sizeof(struct name) <= MAX_SCRATCH_SIZE, "too large for scratch space");        \
    struct {                                                                                       \
        __uint(type, BPF_MAP_TYPE_HASH);                                                           \
        __uint(max_entries, THREADS_WITH_SCRATCH);                                                 \
        __type(key, uint32_t);                                                                     \
        __type(value, struct name);                                                                \
    } name##_map SEC(".maps");                                                                     \
    static __always_inline struct name *get_##name(void)                                           \
    {                                                                                              \
        const uint32_t thread = bpf_get_current_pid_tgid();                                        \
        return bpf_map_lookup_elem(&name##_map, &thread);                                          \
    }

#define CLAIM_SCRATCH(name) claim_scratch(&name##_map)
#define RELEASE_SCRATCH(name) release_scratch(&name##_map)

static __always_inline bool claim_scratch(void *map)
{
    const uint32_t thread = bpf_get_current_pid_tgid();
    return bpf_map_update_elem(map, &thread, empty_scratch, BPF_ANY) == 0;
}

static __always_inline void release_scratch(void *map)
{
    const uint32_t thread = bpf_get_current_pid_tgid();
    bpf_map_delete_elem(map, &thread);
}
