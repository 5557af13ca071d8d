/* How memory stood when the kernel sent a SIGKILL. */
#pragma once

#include "death_records.h"
#include "placement.h"
#include "task_reader.h"

#define MAX_CGROUP_DEPTH 16
#define PAGES_PER_CHARGE 64

/* The latest SIGKILL that the kernel sent from this CPU. The OOM killer sends one and then marks
 * its victim, with preemption off. */
struct kernel_kill {
    uint64_t task, tid;
    struct oom_record record;
};
DEFINE_SCRATCH(kernel_kill)

/* Others may have freed a little since the charge failed. */
static __always_inline bool is_at_limit(uint64_t usage, uint64_t limit)
{
    return usage + limit / 16 + PAGES_PER_CHARGE >= limit;
}

/* Returns the parent, or 0 once the cgroup that is out of memory has been noted. */
VERIFIED_ONCE uint64_t consider_cgroup(uint64_t cgroup_address)
{
    const struct mem_cgroup *cgroup = (const void *)cgroup_address;
    struct kernel_kill *kill = get_kernel_kill();
    if (!kill || !bpf_core_field_exists(cgroup->memory))
        return 0;
    uint64_t limit = BPF_CORE_READ(cgroup, memory.max);
    if (!is_at_limit(BPF_CORE_READ(cgroup, memory.usage.counter), limit)) {
        /* Cgroup v1 also limits memory and swap together, never below memory alone. */
        const uint64_t with_swap = BPF_CORE_READ(cgroup, memsw.max);
        if (with_swap < limit ||
            !is_at_limit(BPF_CORE_READ(cgroup, memsw.usage.counter), with_swap))
            return (uint64_t)BPF_CORE_READ(cgroup, css.parent);
        limit = with_swap;
    }
    kill->record.limit_bytes = bytes_in_pages(limit);
    bpf_probe_read_kernel_str(kill->record.cgroup, sizeof(kill->record.cgroup),
                              BPF_CORE_READ(cgroup, css.cgroup, kn, name));
    return 0;
}

/* Measured as the signal is sent: a moment later the victim is freeing its memory. */
static __always_inline void mark_kernel_kill(const struct task_struct *victim, uint32_t pid)
{
    struct kernel_kill *kill = get_kernel_kill();
    if (!kill)
        return;
    const struct mm_struct *mm = BPF_CORE_READ(victim, mm);
    kill->task = (uint64_t)victim;
    kill->tid = victim->pid;
    kill->record.header = header_of(RECORD_DEATH_OOM, sizeof(kill->record), pid);
    kill->record.anonymous_bytes = resident_bytes(mm, MM_ANONPAGES);
    kill->record.file_bytes = resident_bytes(mm, MM_FILEPAGES);
    kill->record.shared_bytes = resident_bytes(mm, MM_SHMEMPAGES);
    kill->record.limit_bytes = 0;
    kill->record.cgroup[0] = '\0';
    uint64_t cgroup = CONTROLLER_STATE(victim, memory_cgrp_id);
    for (int depth = 0; depth < MAX_CGROUP_DEPTH && cgroup; depth++)
        cgroup = consider_cgroup(cgroup);
}

/* `victim` is a task on newer kernels and a tid on older ones. The OOM killer also marks tasks that
 * were dying anyway, and sends those nothing. */
static __always_inline void confirm_oom_kill(uint64_t victim)
{
    struct kernel_kill *kill = get_kernel_kill();
    if (!kill || !kill->task || (victim != kill->task && victim != kill->tid))
        return;
    kill->task = 0;
    emit(&kill->record, sizeof(kill->record), true);
}
