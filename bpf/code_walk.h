/* Calls visit_code(), which the including program defines, for each executable mapping, or for each
 * that has one of its VISITED_FLAGS. */
#pragma once

#include "vma_walk.h"

#define MAPPINGS_PER_BATCH 128
#define MAX_BATCHES 128

#ifndef VISITED_FLAGS
#define VISITED_FLAGS VM_EXEC
#endif

int visit_code(uint64_t vma_address);

VERIFIED_ONCE int walk_one_mapping(void)
{
    const struct vm_area_struct *vma = (const void *)vma_next();
    if (vma && (BPF_CORE_READ(vma, vm_flags) & VISITED_FLAGS))
        visit_code((uint64_t)vma);
    return vma != NULL;
}

VERIFIED_ONCE int walk_one_batch(void)
{
    for (int i = 0; i < MAPPINGS_PER_BATCH; i++)
        if (!walk_one_mapping())
            return false;
    return true;
}

/* Returns whether it got through all of the mappings. */
static __always_inline bool walk_code(const struct mm_struct *mm)
{
    vma_rewind(mm, 0);
    for (int i = 0; i < MAX_BATCHES; i++)
        if (!walk_one_batch())
            break;
    return vma_walk_has_ended();
}
