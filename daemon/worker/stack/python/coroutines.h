/* Coroutines and generators that are suspended, each of which awaits the next. */
#pragma once

#include "worker/stack/python/references.h"

#define MAX_AWAITS 256

struct suspended {
    struct python_frame frame; /* not yet named */
    struct slots slots;        /* up to the top of its stack */
};

struct awaits {
    VEC(struct suspended) list; /* outermost first; empty if it has finished */
    uint64_t end;               /* what the last awaits, which is no coroutine; or 0 */
    bool is_cut;
};

/* Replaces what `awaits` had. */
void awaits_follow(struct heap heap, uint64_t coroutine, struct awaits *awaits);
void awaits_clear(struct awaits *awaits);
