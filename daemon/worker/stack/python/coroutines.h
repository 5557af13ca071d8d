/* Coroutines and generators that are suspended, each of which awaits the next. */
#pragma once

#include "worker/stack/python/references.h"

#define MAX_AWAITS 256

struct suspended {
    struct python_frame frame; /* not yet named */
    struct slots slots;        /* up to the top of its stack */
};

/* Its slots without the last, which has what it awaits. */
static inline struct slots suspended_blocks(const struct suspended *call)
{
    const struct slots all = call->slots;
    return (struct slots){all.first, all.locals, all.count - (all.count > all.locals)};
}

typedef VEC(struct suspended) suspended_list;

struct awaits {
    suspended_list list; /* outermost first; empty if it has finished */
    uint64_t end;        /* what the last awaits, which is no coroutine; or 0 */
    bool is_cut;
    bool starts_in_cython; /* whose coroutines have no frames */
};

/* These replace what `awaits` had. */
void awaits_follow(struct heap heap, uint64_t coroutine, struct awaits *awaits);
void awaits_follow_traceback(struct heap heap, uint64_t exception, struct awaits *awaits);
void awaits_clear(struct awaits *awaits);

/* The generators of the context managers that the calls are inside. Each keeps its own blocks open.
 * The caller frees the list. */
suspended_list awaits_managers(struct heap heap, const struct awaits *awaits);

/* The frames of both, innermost first. */
struct python_frames awaits_frames(struct heap heap, const struct awaits *awaits);

/* Whether nothing else refers to the event or the future at the end. With `may_keep_it`, the calls'
 * own variables may. */
bool awaits_nothing(struct heap heap, const struct awaits *awaits, bool may_keep_it);

/* The task that a thread runs its loop for, or 0. */
uint64_t frames_main_task(struct heap heap, const struct python_frames *frames);
