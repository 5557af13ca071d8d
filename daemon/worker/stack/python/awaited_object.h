/* The object that a Python thread waits on, and the locks that it holds. */
#pragma once

#include "worker/stack/python/references.h"

struct awaited_object {
    uint64_t address;
    char *label;       /* "Queue.get", "lock" */
    const char *verbs; /* globs for the methods that would end the wait */
    size_t caller;     /* the first frame that is not part of the wait itself */
    uint64_t owner;    /* the thread pointer of a joined thread */
    bool is_lock;
};

/* Zero if the thread, which is in a futex, waits on none. */
struct awaited_object awaited_object_of(struct heap heap, const struct python_frames *frames,
                                        const struct thread_snapshot *thread, uint64_t futex);

/* "get" of "Queue.get". */
const char *function_without_class(const char *function);

/* Globs for the methods that would end a wait in this one; NULL if it is no wait. */
const char *verbs_of_method(const char *method);

/* Appends the locks whose `with` the frame is in. */
void frame_held_locks(struct heap heap, const struct python_frame *frame, id_list *locks);

/* The object of the `with` or `async with` whose exit method is in that slot, or 0. */
uint64_t slot_with_object(struct heap heap, struct slots slots, size_t index);

/* As a `with` keeps on the stack. */
bool object_is_exit_method(struct heap heap, uint64_t object);

/* Whether one of the object's own fields has this value. */
bool object_has_word(struct heap heap, uint64_t object, uint64_t word);
