/* asyncio's tasks, in groups that are at one place. */
#include "base/alloc.h"
#include "base/hash.h"
#include "model/page_cache.h"
#include "worker/stack/python/coroutines.h"
#include "worker/stack/python/task_waits.h"

#define MAX_PLACES 256
#define NAMES_KEPT 3

struct reading {
    struct python *python;
    struct heap heap;
    task_object_list tasks;
    struct task_wait *waits; /* of each */
};

static bool is_in_loop(const struct process *process, const struct snapshot *snapshot)
{
    VEC_FOREACH(stack, &process->stacks)
        VEC_FOREACH(frame, &stack->frames)
            if (string_starts_with(python_file_in_library(frame->file), "asyncio/"))
                return true;
    VEC_FOREACH(mapping, &snapshot->mappings)
        if (mapping->is_executable && mapping->path && strstr(mapping->path, "/uvloop/"))
            return true;
    return false;
}

static struct task_group describe(struct reading *reading, uint32_t index)
{
    const struct task_object *task = &reading->tasks.items[index];
    const struct task_wait *wait = &reading->waits[index];
    struct task_group group = {.is_deadlocked = wait->is_deadlocked};
    if (wait->blocker != NOBODY_KNOWN)
        *(wait->lock ? &group.lock_holder : &group.awaited_task) =
            task_name(reading->heap, &reading->tasks.items[wait->blocker]);
    AUTO(awaits_clear) struct awaits awaits = {0};
    awaits_follow(reading->heap, task->coroutine, &awaits);
    for (size_t i = awaits.list.count; i-- > 0;) {
        struct python_frame *frame = &awaits.list.items[i].frame;
        if (python_frame_name(reading->python, reading->heap, frame))
            VEC_PUSH(&group.coroutines.frames, frame->frame);
    }
    if (awaits.is_cut)
        group.coroutines.cut = string_format("only the outermost %d awaits were read", MAX_AWAITS);
    return group;
}

/* Returns how many tasks are in no group. */
static size_t add_groups(struct reading *reading, struct process *process)
{
    uint64_t keys[MAX_PLACES] = {0};
    size_t left_out = 0;
    for (uint32_t i = 0; i < reading->tasks.count; i++) {
        const struct task_object *task = &reading->tasks.items[i];
        const struct task_wait *wait = &reading->waits[i];
        AUTO_FREE char *exception = wait->place ? NULL : task_exception(reading->heap, task);
        if (!wait->place && !exception)
            continue;
        const uint64_t key = hash_string(hash_number(wait->place, wait->is_deadlocked), exception);
        size_t at = 0;
        while (at < process->tasks.count && keys[at] != key)
            at++;
        left_out += at == MAX_PLACES;
        if (at == MAX_PLACES)
            continue;
        if (at == process->tasks.count) {
            keys[at] = key;
            VEC_PUSH(&process->tasks, describe(reading, i))->exception = TAKE(exception);
        }
        struct task_group *group = &process->tasks.items[at];
        if (group->count++ < NAMES_KEPT)
            VEC_PUSH(&group->names, task_name(reading->heap, task));
    }
    return left_out;
}

static int interest_of(const struct task_group *group)
{
    bool is_own = false, only_sleeps = false;
    VEC_FOREACH(frame, &group->coroutines.frames) {
        is_own |= python_file_is_own(frame->file);
        only_sleeps |= string_equals(frame->function, "sleep");
    }
    return 8 * group->is_deadlocked + 4 * (group->exception != NULL) + 2 * is_own + !only_sleeps;
}

/* The rare ones come first. */
static int compare_groups(const void *left, const void *right)
{
    const struct task_group *a = left, *b = right;
    return COMPARE(interest_of(b), interest_of(a))
               ?: COMPARE(a->count, b->count) ?: strverscmp(a->names.items[0], b->names.items[0]);
}

void python_read_tasks(struct python *python, struct process *process)
{
    if (!python->heap.layout->generator_frame || !is_in_loop(process, python->snapshot))
        return;
    AUTO_FREE struct memory *cached = page_cache_new(python->heap.memory);
    struct reading reading = {python, {cached, python->heap.layout}};
    bool is_whole = task_list_read(python, reading.heap, &reading.tasks);
    AUTO_FREE struct task_wait *waits = alloc_zeroed(reading.tasks.count + 1, sizeof(*waits));
    reading.waits = waits;
    is_whole &= task_waits_read(python, reading.heap, &reading.tasks, waits);
    const size_t left_out = add_groups(&reading, process);
    VEC_SORT(&process->tasks, compare_groups);
    if (!is_whole)
        string_list_add(&python->snapshot->remarks,
                        string_copy("asyncio's tasks were too many, or changed as they were read, "
                                    "so some are missing"));
    if (left_out)
        string_list_add(&python->snapshot->remarks,
                        string_format("%zu tasks are left out: the limit is %d different places",
                                      left_out, MAX_PLACES));
    VEC_FREE(&reading.tasks);
}
