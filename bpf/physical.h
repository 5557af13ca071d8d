/* Reads a process's pages through the kernel's map of physical memory, for what a plain read
 * misses: pages that NUMA balancing has made inaccessible, and files that have been deleted. */
#pragma once

#include "death_records.h"
#include "processor.h"

#define MAX_PAGE_TABLE_LEVELS 5

#define XARRAY_SLOTS 64
#define MAX_XARRAY_HEIGHT 4
#define XARRAY_IS_INTERNAL(entry) (((entry)&3) == 2)
#define XARRAY_IS_NODE(entry) (XARRAY_IS_INTERNAL(entry) && (entry) > 4096)

/* Found by calibration: kallsyms names these only with CONFIG_KALLSYMS_ALL. */
struct kernel_memory_layout kernel_memory;

/* The physical address behind a user address, or 0. */
VERIFIED_ONCE uint64_t physical_address(uint64_t mm_address, uint64_t address)
{
    const struct mm_struct *mm = (const void *)mm_address;
    uint64_t table = (uint64_t)BPF_CORE_READ(mm, pgd);
    if (!kernel_memory.direct_map || (int64_t)address < 0)
        return 0;
    const uint32_t bits_per_table = scope.page_shift - 3;
    for (uint32_t level = MAX_PAGE_TABLE_LEVELS; level > 0; level--) {
        if (level > kernel_memory.page_table_levels)
            continue;
        const uint32_t shift = (scope.page_shift + bits_per_table * (level - 1)) % 64;
        const uint64_t index = (address >> shift) & ((1 << bits_per_table) - 1);
        const uint64_t entry = read_kernel_word(table + index * sizeof(uint64_t));
        const uint64_t physical = entry_address(entry) & -bytes_in_pages(1);
        const uint64_t within = (1ULL << shift) - 1;
        if (!physical)
            return 0;
        if (level == 1 || is_huge_page(entry))
            return (physical & ~within) | (address & within);
        table = kernel_memory.direct_map + physical;
    }
    return 0;
}

/* Reads within one page of the current process. */
static __always_inline bool read_user(void *bytes, uint32_t size, uint64_t address)
{
    if (bpf_probe_read_user(bytes, size, (const void *)address) == 0)
        return true;
    const struct task_struct *task = current_task();
    const uint64_t physical = physical_address((uint64_t)BPF_CORE_READ(task, mm), address);
    return physical &&
           bpf_probe_read_kernel(bytes, size, (void *)kernel_memory.direct_map + physical) == 0;
}

static __always_inline uint64_t xarray_slot(const struct xa_node *node, uint64_t slot)
{
    return read_kernel_word((uint64_t)node + bpf_core_field_offset(struct xa_node, slots) +
                            slot * sizeof(uint64_t));
}

/* The struct page that caches page `index` of a file, or 0. */
VERIFIED_ONCE uint64_t cached_page(uint64_t file_address, uint64_t index)
{
    const struct file *file = (const void *)file_address;
    uint64_t entry = (uint64_t)BPF_CORE_READ(file, f_mapping, i_pages.xa_head);
    uint64_t within = index; /* the part of the index that the entry covers */
    for (int depth = 0; depth < MAX_XARRAY_HEIGHT && XARRAY_IS_NODE(entry); depth++) {
        const struct xa_node *node = (const void *)entry - 2;
        const uint8_t shift = BPF_CORE_READ(node, shift) % 64;
        uint64_t slot = within >> shift;
        if (slot >= XARRAY_SLOTS)
            return 0;
        entry = xarray_slot(node, slot);
        /* A large folio fills several slots, and the later ones name the first. */
        if (XARRAY_IS_INTERNAL(entry) && (entry >> 2) < slot) {
            slot = entry >> 2;
            entry = xarray_slot(node, slot);
        }
        within -= slot << shift;
        if (entry && !(entry & 3))
            return entry + within * bpf_core_type_size(struct page);
    }
    return index == 0 && !(entry & 3) ? entry : 0;
}

/* Reads within one page of a file. */
static __always_inline bool read_cached_page(void *bytes, uint32_t size, const struct file *file,
                                             uint64_t offset)
{
    const uint64_t page =
        kernel_memory.page_array ? cached_page((uint64_t)file, offset >> scope.page_shift) : 0;
    const uint64_t frame = (page - kernel_memory.page_array) / bpf_core_type_size(struct page);
    const uint64_t address =
        kernel_memory.direct_map + bytes_in_pages(frame) + (offset & (bytes_in_pages(1) - 1));
    return page && bpf_probe_read_kernel(bytes, size, (const void *)address) == 0;
}
