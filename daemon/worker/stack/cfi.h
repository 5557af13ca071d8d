/* One step of unwinding, by the call frame information of one ELF file. */
#pragma once

#include "model/memory.h"
#include "registers.h"

struct frame_state {
    struct registers registers;
    uint64_t known;   /* a REGISTER_BIT for each one whose value is known */
    uint64_t pc_slot; /* as in a frame */
};

enum cfi_result {
    CFI_NONE, /* nothing describes the address */
    CFI_STEPPED,
    CFI_OUTERMOST,
    CFI_SIGNAL_FRAME,
    CFI_NO_MEMORY, /* the stack could not be read */
    CFI_FAILED,
};

struct cfi;

/* Reads .eh_frame and .debug_frame. NULL if the file is unfit; `fd` must outlive the result. */
struct cfi *cfi_new(int fd);
void cfi_free(struct cfi *cfi);

/* Where the rule for `address` starts to apply, which is within the same function; or 0. */
uint64_t cfi_rule_start(struct cfi *cfi, uint64_t address);

/* With CFI_STEPPED, `state` becomes the caller's. `address` is the frame's place in the file. */
enum cfi_result cfi_step(struct cfi *cfi, uint64_t address, struct memory *memory,
                         struct frame_state *state);
