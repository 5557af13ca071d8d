/* A process's memory: ranges that were copied earlier, and then the live process, if any. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"

struct memory_range {
    uint64_t start;
    size_t size;
    uint8_t *bytes;
};

struct memory {
    VEC(struct memory_range) ranges;
    bool is_sorted;
    /* Reads within one page of the live process. */
    bool (*read_live)(void *context, uint64_t address, void *bytes, size_t size);
    void *context;
};

/* Copies `bytes`. Ranges may touch or overlap. */
void memory_add(struct memory *memory, uint64_t start, const void *bytes, size_t size);

/* All of it, or false. Any address may be asked for. */
bool memory_read(struct memory *memory, uint64_t address, void *bytes, size_t size);

/* A NUL-terminated string, cut at `max_length` or at unreadable memory; NULL if none is there. */
char *memory_read_string(struct memory *memory, uint64_t address, size_t max_length);

void memory_clear(struct memory *memory);
