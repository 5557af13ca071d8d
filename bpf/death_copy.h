/* Copies the memory of a dying process into the ring, within budgets: interrupts are off. */
#pragma once

#include "physical.h"
#include "vma_walk.h"

#define PROCESS_BUDGET (8 << 20)
#define MAX_RANGE_SIZE (1 << 20)
#define DELETED_FILES_BUDGET (1 << 20)
#define RED_ZONE 128
#define ELF_MAGIC 0x464c457f

struct copier {
    uint32_t pid;
    uint32_t unreadable_pages, losses;
    bool only_seeks_python;    /* in a walk of the mappings */
    uint64_t unwalked_address; /* where that had to stop */
    int64_t program_start_s;   /* since the epoch */
    int64_t bytes_left, file_bytes_left;
    struct memory_record record;
};
DEFINE_SCRATCH(copier)

static __always_inline bool emit_bytes(struct copier *copier, uint16_t type, uint64_t size)
{
    size += __builtin_offsetof(struct memory_record, bytes);
    copier->record.header = header_of(type, size, copier->pid);
    copier->bytes_left -= (int64_t)size;
    /* The last quarter of the ring is for the small records that name an incident. */
    if (copier->bytes_left >= 0 && ring_backlog() < EVENT_RING_SIZE / 4 * 3 &&
        emit(&copier->record, size, false))
        return true;
    copier->losses |= LOST_MEMORY;
    return false;
}

/* Copies from `start` to `end` or the end of its page. Returns false when out of room. */
VERIFIED_ONCE int copy_within_page(uint64_t start, uint64_t end)
{
    struct copier *copier = get_copier();
    const uint64_t page_end = (start | (SMALLEST_PAGE - 1)) + 1;
    uint64_t size = (end < page_end ? end : page_end) - start;
    barrier_var(size);
    if (!copier || size > SMALLEST_PAGE)
        return false;
    if (!read_user(copier->record.bytes, size, start)) {
        copier->unreadable_pages++;
        return true;
    }
    copier->record.address = start;
    copier->record.offset = 0;
    return emit_bytes(copier, RECORD_DEATH_MEMORY, size);
}

VERIFIED_ONCE int copy_range(uint64_t start, uint64_t end)
{
    for (int page = 0; page <= MAX_RANGE_SIZE / SMALLEST_PAGE && start < end; page++) {
        if (!copy_within_page(start, end))
            return false;
        start = (start | (SMALLEST_PAGE - 1)) + 1;
    }
    return true;
}

static __always_inline uint64_t lower_top(uint64_t top, uint64_t sp, uint64_t candidate)
{
    return candidate > sp && candidate < top ? candidate : top;
}

/* Copies the current thread's stack from `sp` to its top, or `limit` bytes of it. */
VERIFIED_ONCE int copy_stack(uint64_t sp, uint64_t limit)
{
    const struct task_struct *task = current_task();
    const struct mm_struct *mm = BPF_CORE_READ(task, mm);
    const struct vm_area_struct *vma = vma_seek(mm, sp);
    /* After an overflow, sp is in the guard below the stack. */
    if (vma && !(BPF_CORE_READ(vma, vm_flags) & VM_READ))
        vma = (const void *)vma_next();
    if (BPF_CORE_READ(vma, vm_flags) & (VM_IO | VM_PFNMAP))
        return false;

    /* A huge frame takes sp far below what there is to copy. */
    const uint64_t bottom = BPF_CORE_READ(vma, vm_start);
    uint64_t top = lower_top((sp > bottom ? sp : bottom) + limit, sp, BPF_CORE_READ(vma, vm_end));
    top = lower_top(top, sp, BPF_CORE_READ(mm, start_stack) + 2 * sizeof(uint64_t));
    top = lower_top(top, sp, thread_pointer_of(task));
    if (sp >= BPF_CORE_READ(task, sas_ss_sp))
        top = lower_top(top, sp, BPF_CORE_READ(task, sas_ss_sp) + BPF_CORE_READ(task, sas_ss_size));
    return copy_range(sp - RED_ZONE > bottom ? sp - RED_ZONE : bottom, top);
}

VERIFIED_ONCE int copy_file_page(uint64_t file_address, uint64_t mapping_start, uint64_t index)
{
    struct copier *copier = get_copier();
    if (!copier || !read_cached_page(copier->record.bytes, SMALLEST_PAGE,
                                     (const void *)file_address, index * SMALLEST_PAGE))
        return true;
    copier->record.address = mapping_start;
    copier->record.offset = index * SMALLEST_PAGE;
    return emit_bytes(copier, RECORD_DEATH_FILE_PAGE, SMALLEST_PAGE);
}

/* A deleted library is gone for good once the process is, so save a small one now. */
VERIFIED_ONCE int copy_deleted_library(uint64_t vma_address)
{
    const struct vm_area_struct *vma = (const void *)vma_address;
    const struct file *file = BPF_CORE_READ(vma, vm_file);
    const int64_t size = BPF_CORE_READ(file, f_inode, i_size);
    struct copier *copier = get_copier();
    uint32_t magic = 0;
    if (!copier || size > copier->file_bytes_left ||
        !read_cached_page(&magic, sizeof(magic), file, 0) || magic != ELF_MAGIC)
        return false;
    copier->file_bytes_left -= size;
    const uint64_t start = BPF_CORE_READ(vma, vm_start);
    for (int64_t index = 0; index < DELETED_FILES_BUDGET / SMALLEST_PAGE; index++)
        if (index * SMALLEST_PAGE >= size || !copy_file_page((uint64_t)file, start, index))
            break;
    return true;
}
