/* NCCL has its own copy of the CUDA runtime. fit-to-python lists where those functions are. */
#pragma once

#include <stdint.h>

struct linked_function {
    const char *name; /* NULL ends the list */
    uintptr_t offset;
};

extern const struct linked_function linked_in[];
