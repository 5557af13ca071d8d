/* Finds asyncio's tasks, and the fields of each. */
#pragma once

#include "worker/stack/python/interpreter.h"

#define MAX_TASKS 100000

struct task_object {
    uint64_t address;
    uint64_t coroutine, name, future; /* the last is what it awaits, or 0 */
    bool is_in_c;
};

typedef VEC(struct task_object) task_object_list;

/* Sorted by address. Returns whether that is all of them. */
bool task_list_read(const struct python *python, struct heap heap, task_object_list *tasks);

/* NULL if it is not in the list. */
const struct task_object *task_list_find(const task_object_list *tasks, uint64_t address);

char *task_name(struct heap heap, const struct task_object *task);

/* What a finished task has raised, or 0. */
uint64_t task_exception(struct heap heap, const struct task_object *task);

uint64_t task_loop(struct heap heap, const struct task_object *task);
