/* What unwinding must know of the processor and of its kernel, where no table tells it. */
#pragma once

#include "worker/stack/images.h"

/* Whether `address` could be a return address. Code that cannot be read gets the benefit. */
bool x86_64_follows_call(struct images *images, uint64_t address);

/* Where the call before `return_address` went; 0 if neither it nor a register tells that. */
uint64_t x86_64_call_target(struct images *images, uint64_t return_address,
                            const struct registers *registers);

/* Whether `pc` is in the code that starts a program, the loader or a musl thread. */
bool x86_64_is_start_code(struct images *images, uint64_t pc);

bool x86_64_is_signal_return(struct images *images, uint64_t pc);

/* The registers that the kernel saved in the signal frame at `sp`. */
bool x86_64_read_signal_frame(struct memory *memory, uint64_t sp, struct registers *registers);

/* These two read a file, by its own addresses, and give 0 if the code there is something else. */
uint64_t x86_64_direct_call_target(Elf *elf, uint64_t address);
/* The pointer that the PLT entry jumps through. */
uint64_t x86_64_stub_slot(Elf *elf, uint64_t address);
