/* What each group of asyncio tasks awaits, and who could end that wait. */
#pragma once

#include "worker/stack/python/task_waits.h"

struct task_reading {
    struct python *python;
    struct heap heap;
    task_object_list tasks;
    struct task_waits waits; /* each has its group, or NOBODY_KNOWN */
};

/* Its coroutines, or the traceback that it has ended with. */
void task_follow(struct heap heap, const struct task_object *task, struct awaits *awaits);

/* Fills in the evidence of the process's groups. */
void task_releasers_find(const struct task_reading *reading, struct process *process);
