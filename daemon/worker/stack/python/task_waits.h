/* Whom each asyncio task waits for, and which of them do so in a circle. */
#pragma once

#include "worker/stack/python/coroutines.h"
#include "worker/stack/python/task_list.h"

#define NOBODY_KNOWN UINT32_MAX

struct task_wait {
    uint64_t place;   /* a digest of its coroutines' lines; 0 if it has finished */
    uint64_t lock;    /* or semaphore, that it wants */
    uint32_t blocker; /* the index of that lock's holder, or of the task that it awaits */
    uint32_t group;   /* for the caller to fill in */
    bool is_timed;    /* a timeout of its own, or of a task above it, will cancel it */
    bool is_deadlocked;
    bool joins, joins_future; /* it awaits its children; and a future that is no task */
};

struct task_pair {
    uint64_t key;
    uint32_t task; /* an index */
};

typedef VEC(struct task_pair) task_pair_list;

struct task_waits {
    struct task_wait *each;
    task_pair_list holders;  /* by the lock */
    task_pair_list children; /* by the parent's index */
};

/* Returns false if a limit has kept some from being read. */
bool task_waits_read(struct python *python, struct heap heap, const task_object_list *tasks,
                     struct task_waits *waits);
void task_waits_clear(struct task_waits *waits);

#define FOREACH_WITH_KEY(pair, pairs, wanted)                                                      \
    for (const struct task_pair *pair =                                                            \
             (pairs)->items                                                                        \
                 ? (pairs)->items + VEC_COUNT_BEFORE(pairs, each_, each_->key < (wanted))          \
                 : NULL;                                                                           \
         pair && pair < VEC_END(pairs) && pair->key == (wanted); pair++)

/* The name of the call's function, if that is one of asyncio's own; else NULL. */
const char *suspended_in_asyncio(struct python *python, struct heap heap,
                                 const struct suspended *call);
