/* The DWARF expressions that call frame information uses. */
#pragma once

#include <elfutils/libdw.h>

#include "worker/stack/cfi.h"

struct expression_input {
    const struct frame_state *state;
    struct memory *memory;
    uint64_t cfa;
    bool read_failed; /* set by an expression */
};

/* False for an operation that is unknown, or needs a register or memory that is. */
bool cfi_expression_run(struct expression_input *input, const Dwarf_Op *operations, size_t count,
                        uint64_t *result);
