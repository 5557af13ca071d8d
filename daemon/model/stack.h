/* Frames and stacks. */
#pragma once

#include "model/schema.h"

#define MAX_FRAMES 4096
#define MPI_FILES "libmpi*"
#define MPI_ABORT "MPI_Abort|PMPI_Abort"
#define SCRIPT_FUNCTIONS "<module>|_run_module_as_main"
#define LIBC_FILES "libc.so*|libc-2.*|libpthread[.-]*|libdl[.-]*|ld-musl*"
#define LOADER_FILES "ld-linux*|ld-2.*.so"

enum language {
    LANGUAGE_NATIVE,
    LANGUAGE_PYTHON,
    LANGUAGE_KERNEL,
};

struct local {
    char *name, *value;
};

struct frame {
    enum language language;
    char *function;
    char *module;    /* its path, as the process sees it */
    uint64_t offset; /* the pc as an address in the module's ELF file; with no module, the pc */
    char *build_id;
    char *file;
    uint32_t line;
    bool inlined;             /* into the frame that follows */
    bool signal_frame;        /* the kernel's trampoline: the frame that follows was interrupted */
    bool plumbing;            /* an interpreter's own work, which text shows only on request */
    VEC(struct local) locals; /* only in `mlmon dump --locals` */

    /* These stay in the worker. */
    uint64_t pc, sp;
    uint64_t pc_slot; /* where on the stack the pc was; 0 if in a register */
    bool pc_is_exact; /* otherwise it is a return address, and the call lies just before it */
};

struct stack {
    VEC(struct frame) frames; /* innermost first */
    char *cut;                /* why the outer frames are missing */
};

extern const struct schema frame_schema, stack_schema;

/* Whether two frames are at the same place in the code. */
bool frame_equals(const struct frame *a, const struct frame *b);
bool stack_equals(const struct stack *a, const struct stack *b);
void stack_clear(struct stack *stack);

/* How deep in a stack such a call can lie. */
#define FRAMES_OF_A_LOCK_CALL 8
#define FRAMES_OF_AN_ABORT 16

/* The innermost of the first `depth` frames whose function, without its parameters, matches one of
 * the globs; or NULL. */
const struct frame *stack_find_function(const struct stack *stack, const char *patterns,
                                        size_t depth);
bool frame_is_function(const struct frame *frame, const char *patterns);
/* Matches the module's base name. */
bool frame_is_in_module(const struct frame *frame, const char *patterns);

/* By the path of a Python file: of an installed package, and of the standard library. */
bool python_file_is_package(const char *path);
bool python_file_is_standard(const char *path);
/* Of neither. */
bool python_file_is_own(const char *path);
/* Of either kind: "torch/nn/init.py", "queue.py". NULL for any other file. */
const char *python_file_in_library(const char *path);

/* The length of the function's name without its parameters: "ns::f<int>" of "ns::f<int>(int)". */
size_t frame_name_length(const struct frame *frame);
