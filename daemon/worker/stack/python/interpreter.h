/* What the parts of the decoder share. */
#pragma once

#include "worker/stack/python/binary.h"
#include "worker/stack/python/code.h"
#include "worker/stack/python/dicts.h"
#include "worker/stack/python/python.h"

struct python_thread {
    uint64_t address, interpreter;
    uint64_t thread_pointer;
};

struct python {
    struct snapshot *snapshot;
    const char *module; /* the path of the file that the interpreter is in */
    struct python_binary binary;
    uint64_t bias;

    struct heap heap;
    struct memory live_memory;
    VEC(struct python_thread) states; /* one for each interpreter that a thread has entered */
    struct code_cache codes;
    uint64_t named_interpreter;
    item_list named_threads; /* its threading._active, with the keys as numbers */
};

/* As python_open(), for an interpreter that has been found. */
struct python *python_attach(struct snapshot *snapshot, const char *module,
                             const struct python_binary *binary, uint64_t bias);

/* Lists the threads anew. Returns whether that is all of them. */
bool python_list_threads(struct python *python);

/* The thread pointer of the thread that holds the main interpreter's GIL, or 0. */
uint64_t python_gil_holder(const struct python *python);

/* Whether the main interpreter is collecting garbage. */
bool python_is_collecting(const struct python *python);

/* Of its threading.Thread; 0 if there is none. */
uint64_t python_thread_attribute(struct python *python, const struct thread_snapshot *thread,
                                 const char *attribute);

static inline bool python_owns_frame(const struct python *python, const struct frame *frame)
{
    return frame->module && strcmp(frame->module, python->module) == 0;
}

/* Globs for the function that runs Python frames, and for its split parts. */
static inline const char *python_eval_function(const struct python *python)
{
    return python->binary.layout.version >= PYTHON_VERSION(3, 6) ? "_PyEval_EvalFrameDefault*"
                                                                 : "PyEval_EvalFrameEx*";
}

#define PYTHON_FILES "libpython*|python*"
#define C_LIBRARIES "libc.so*|libc-*|libpthread*|ld-musl-*|libc.musl-*|\\[vdso\\]"
