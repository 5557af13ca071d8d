/* Code objects, each read once however many frames run it. */
#pragma once

#include "worker/stack/python/objects.h"

#define CODE_CACHE_SIZE 509

struct code {
    uint64_t address;
    uint64_t lines_object, used_in;
    char *name, *file;
    uint8_t *lines; /* NULL if the table could not be read */
    size_t lines_size;
    int32_t first_line;
    int32_t first_traceable; /* the instructions before this one only set the frame up */
};

struct code_cache {
    struct code slots[CODE_CACHE_SIZE];
    uint64_t round; /* a sampler counts its samples here, since code is freed between them */
};

/* Valid until the next call. NULL if it has no readable name and file. */
const struct code *code_cache_get(struct code_cache *cache, struct heap heap, uint64_t address);
void code_cache_clear(struct code_cache *cache);
