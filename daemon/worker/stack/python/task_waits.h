/* Whom each asyncio task waits for, and which of them do so in a circle. */
#pragma once

#include "worker/stack/python/task_list.h"

#define NOBODY_KNOWN UINT32_MAX

struct task_wait {
    uint64_t place;   /* a digest of its coroutines' lines; 0 if it has finished */
    uint64_t lock;    /* that it wants */
    uint32_t blocker; /* the index of that lock's holder, or of the task that it awaits */
    bool is_timed;    /* a timeout of its own, or of a task above it, will cancel it */
    bool is_deadlocked;
};

/* Fills in one for each task. Returns false if a limit has kept some from being read. */
bool task_waits_read(struct python *python, struct heap heap, const task_object_list *tasks,
                     struct task_wait *waits);
