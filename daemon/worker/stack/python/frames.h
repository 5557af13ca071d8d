/* A thread's Python frames. */
#pragma once

#include "worker/stack/python/interpreter.h"

struct python_frame {
    struct frame frame;
    /* From 3.10 on, an address in the C stack frame of the eval call that runs it; else 0. */
    uint64_t anchor;
    uint64_t address, code;
    int64_t offset; /* of its instruction, in bytes */
};

struct python_frames {
    VEC(struct python_frame) list; /* innermost first */
    const char *cut;               /* why outer ones are missing: "form a loop" */
};

struct python_frames python_frames_read(struct python *python,
                                        const struct thread_snapshot *thread);
/* For an interpreter whose heap is read through a page cache. Of a thread that runs, it keeps only
 * the frames that two readings agree on, and the call that the innermost of those had made. */
struct python_frames python_frames_sample(struct python *python, uint64_t thread_pointer,
                                          bool is_running);
void python_frames_clear(struct python_frames *frames);

/* Takes the frames, puts them where their eval frames stand in the symbolized stack, and marks the
 * plumbing. */
void python_frames_merge(struct python *python, struct python_frames *frames, struct stack *stack);

/* The code and the offset of the frame at that address. Its `frame` stays empty. */
struct python_frame python_frame_at(struct heap heap, uint64_t address);
/* Fills that in. False if the code cannot be read. */
bool python_frame_name(struct python *python, struct heap heap, struct python_frame *frame);

/* Of the instruction that starts `offset` bytes into the code; 0 if it is not known. */
uint32_t python_line_of(struct heap heap, const struct code *code, int64_t offset);
