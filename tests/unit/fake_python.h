/* An interpreter made of bytes, in the layout of any version, with one thread. */
#pragma once

#include "worker/stack/python/interpreter.h"

#define FAKE_MODULE "/lib/libpython3.so"
#define FAKE_HEAP_START 0x100000ULL
#define FAKE_FIRST_LINE 10

struct fake_python {
    struct python_binary binary;
    struct snapshot snapshot;
    struct thread_snapshot *thread;
    uint8_t *bytes;
    size_t used, capacity;
    uint64_t interpreter, state, gil;
    uint64_t innermost, cframe;
};

struct fake_python *fake_python_new(const struct python_layout *layout);
void fake_python_free(struct fake_python *fake);
DEFINE_POINTER_CLEANUP(struct fake_python *, fake_python_free)

uint64_t fake_python_allocate(struct fake_python *fake, size_t size);
void fake_python_put(struct fake_python *fake, uint64_t address, uint64_t value, size_t size);
uint64_t fake_python_bytes(struct fake_python *fake, const void *bytes, size_t count);
uint64_t fake_python_string(struct fake_python *fake, const void *characters, size_t count,
                            size_t width);
uint64_t fake_python_code(struct fake_python *fake, uint64_t name, const char *file);

/* Starts an eval call, and returns an address in its C stack frame. */
uint64_t fake_python_enter(struct fake_python *fake);
/* Returns the new frame, which is at the first line of its code. */
uint64_t fake_python_call(struct fake_python *fake, uint64_t code, bool is_entry);

/* As the threading module would. */
void fake_python_name_thread(struct fake_python *fake, const char *name);

struct python *fake_python_attach(struct fake_python *fake);
