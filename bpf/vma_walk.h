/* Walks a process's mappings with plain reads. The kernel's helpers take the mmap lock, which a
 * program can neither wait for nor, with interrupts off, take twice. A walk that races with mmap
 * may miss a mapping; it cannot fault. */
#pragma once

#include "common.h"

/* A maple tree node is a parent pointer, then n pivots, then n + 1 slots. Pivot i is the last
 * address of slot i; a missing pivot stands for the node's own last address. */
#define MAPLE_NODE_WORDS 32
#define MAPLE_TYPE(entry) (((entry) >> 3) & 0xf)
#define MAPLE_NODE(entry) ((const void *)((entry) & ~0xffULL))
#define MAPLE_LEAF 1
#define MAPLE_WITH_GAPS 3
#define MAPLE_PIVOTS 15
#define MAPLE_PIVOTS_WITH_GAPS 9
#define MAX_MAPLE_HEIGHT 8
#define MAX_RBTREE_HEIGHT 40
#define WALK_ENDED UINT64_MAX

struct vma_walk {
    uint64_t mm;
    uint64_t next_address;
    uint64_t node_last; /* 0 until a leaf is in `node` */
    uint64_t node[MAPLE_NODE_WORDS];
};
DEFINE_SCRATCH(vma_walk)

VERIFIED_ONCE int maple_slot_of_next_address(uint32_t pivots)
{
    const struct vma_walk *walk = get_vma_walk();
    if (!walk)
        return 0;
    for (uint32_t i = 0; i < MAPLE_PIVOTS && i < pivots; i++) {
        const uint64_t pivot = walk->node[1 + i];
        if (pivot >= walk->next_address || (pivot == 0 && i > 0))
            return (int)i;
    }
    return (int)pivots;
}

/* What the node in hand holds for the next address, and the last address that this covers. */
static __always_inline uint64_t maple_entry(const struct vma_walk *walk, uint32_t pivots,
                                            uint64_t *last)
{
    const uint32_t slot = maple_slot_of_next_address(pivots);
    const uint64_t pivot = slot < pivots ? walk->node[wrap_index(1 + slot, MAPLE_NODE_WORDS)] : 0;
    if (pivot)
        *last = pivot;
    return walk->node[wrap_index(1 + pivots + slot, MAPLE_NODE_WORDS)];
}

VERIFIED_ONCE int maple_load_leaf(void)
{
    struct vma_walk *walk = get_vma_walk();
    if (!walk || !bpf_core_field_exists(struct mm_struct, mm_mt))
        return false;
    const struct mm_struct *mm = (const void *)walk->mm;
    uint64_t entry = (uint64_t)BPF_CORE_READ(mm, mm_mt.ma_root), last = UINT64_MAX;
    for (int depth = 0; depth < MAX_MAPLE_HEIGHT; depth++) {
        if (bpf_probe_read_kernel(walk->node, sizeof(walk->node), MAPLE_NODE(entry)) != 0)
            return false;
        if (MAPLE_TYPE(entry) == MAPLE_LEAF) {
            walk->node_last = last;
            return true;
        }
        const bool has_gaps = MAPLE_TYPE(entry) == MAPLE_WITH_GAPS;
        entry = maple_entry(walk, has_gaps ? MAPLE_PIVOTS_WITH_GAPS : MAPLE_PIVOTS, &last);
    }
    return false;
}

static __always_inline uint64_t maple_next(struct vma_walk *walk)
{
    /* A gap between two mappings can span the end of a leaf. */
    for (int entries = 0; entries < 4 && walk->next_address != WALK_ENDED; entries++) {
        if ((!walk->node_last || walk->next_address > walk->node_last) && !maple_load_leaf())
            return 0;
        uint64_t last = walk->node_last;
        const uint64_t vma = maple_entry(walk, MAPLE_PIVOTS, &last);
        walk->next_address = last == UINT64_MAX ? WALK_ENDED : last + 1;
        if (vma)
            return vma;
    }
    return 0;
}

/* Kernels before 6.1. */
static __always_inline uint64_t rbtree_next(struct vma_walk *walk)
{
    const struct mm_struct___5_15 *mm = (const void *)walk->mm;
    const struct rb_node *node = BPF_CORE_READ(mm, mm_rb.rb_node);
    const struct vm_area_struct *found = NULL;
    for (int depth = 0; depth < MAX_RBTREE_HEIGHT && node; depth++) {
        const struct vm_area_struct *vma =
            (const void *)node - bpf_core_field_offset(struct vm_area_struct___5_15, vm_rb);
        const bool ends_later = BPF_CORE_READ(vma, vm_end) > walk->next_address;
        found = ends_later ? vma : found;
        node = ends_later ? BPF_CORE_READ(node, rb_left) : BPF_CORE_READ(node, rb_right);
    }
    walk->next_address = found ? BPF_CORE_READ(found, vm_end) : WALK_ENDED;
    return (uint64_t)found;
}

/* The next vm_area_struct in order of address, or 0. */
VERIFIED_ONCE uint64_t vma_next(void)
{
    struct vma_walk *walk = get_vma_walk();
    if (!walk)
        return 0;
    return bpf_core_field_exists(struct mm_struct, mm_mt) ? maple_next(walk) : rbtree_next(walk);
}

static __always_inline void vma_rewind(const struct mm_struct *mm, uint64_t address)
{
    struct vma_walk *walk = get_vma_walk();
    if (!walk)
        return;
    walk->mm = (uint64_t)mm;
    walk->next_address = address;
    walk->node_last = 0;
}

/* Starts a walk at the first mapping that ends after `address`, and returns that mapping. */
static __always_inline const struct vm_area_struct *vma_seek(const struct mm_struct *mm,
                                                             uint64_t address)
{
    vma_rewind(mm, address);
    return (const void *)vma_next();
}

static __always_inline bool vma_walk_has_ended(void)
{
    const struct vma_walk *walk = get_vma_walk();
    return walk && walk->next_address == WALK_ENDED;
}

/* The current process's mapping that holds `address`, or NULL. This starts a new walk. */
static __always_inline const struct vm_area_struct *own_mapping_at(uint64_t address)
{
    const struct task_struct *task = current_task();
    const struct vm_area_struct *vma = vma_seek(BPF_CORE_READ(task, mm), address);
    return vma && BPF_CORE_READ(vma, vm_start) <= address ? vma : NULL;
}
