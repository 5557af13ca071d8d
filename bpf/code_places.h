/* Where each process had code when it was last listed. A crash is saved with interrupts off, which
 * leaves no time to look at each of many thousands of mappings. */
#pragma once

#include "file_records.h"
#include "task_reader.h"

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, PROCESSES_WITH_CODE_PLACES);
    __type(key, uint64_t);
    __type(value, struct code_places);
} code_places SEC(".maps");

static __always_inline uint64_t code_places_key(const struct task_struct *task)
{
    return mix(start_ns_of(task), BPF_CORE_READ(task, self_exec_id));
}
