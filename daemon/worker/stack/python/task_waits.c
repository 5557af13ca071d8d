#include "worker/stack/python/task_waits.h"

#include <math.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "worker/stack/python/awaited_object.h"

#define WORD 8ULL
/* Of all tasks together: coroutines, and the children of gather() and of task groups. */
#define MAX_STEPS 1000000
#define SEMAPHORES "Semaphore|BoundedSemaphore"

struct reading {
    struct python *python;
    struct heap heap;
    const task_object_list *tasks;
    struct task_waits *waits;
    size_t steps;
    uint32_t index; /* of the task at hand, and these are its wait and its awaits */
    struct task_wait *wait;
    struct awaits awaits;
};

const char *suspended_in_asyncio(struct python *python, struct heap heap,
                                 const struct suspended *call)
{
    const struct code *code = code_cache_get(&python->codes, heap, call->frame.code);
    return code && string_starts_with(python_file_in_library(code->file), "asyncio/")
               ? function_without_class(code->name)
               : NULL;
}

/* A condition stands for its lock. */
static uint64_t lock_of(struct heap heap, uint64_t object)
{
    if (object_is(heap, object, "Condition"))
        object = instance_find_attribute(heap, object, "_lock");
    return object_is(heap, object, "Lock|" SEMAPHORES) ? object : 0;
}

static bool has_deadline(struct heap heap, uint64_t scope)
{
    /* AnyIO's scope has slots, of which only the deadline is a float. */
    const uint64_t when = object_is(heap, scope, "Timeout")
                              ? instance_find_attribute(heap, scope, "_when")
                              : field_of_type(heap, scope, "float") ?: instance_find_attribute(heap, scope, "_deadline");
    return object_is(heap, when, "float|int") && !isinf(object_real(heap, when));
}

/* Returns whether it is a task, or gathers some. */
static bool add_child(struct reading *reading, uint64_t future, bool may_gather)
{
    const struct heap heap = reading->heap;
    const struct task_object *task = task_list_find(reading->tasks, future);
    const uint64_t list = !task && may_gather && object_is(heap, future, "_GatheringFuture")
                              ? instance_find_attribute(heap, future, "_children")
                              : 0;
    const uint64_t items = heap_word(heap, list + heap.layout->list_items);
    if (task)
        VEC_PUSH(&reading->waits->children,
                 (struct task_pair){reading->index, task - reading->tasks->items});
    reading->wait->joins_future |= !task && !may_gather && !object_is(heap, future, "*Task");
    for (uint64_t i = 0; i < sequence_length(heap, list) && reading->steps++ < MAX_STEPS; i++)
        add_child(reading, heap_word(heap, items + i * WORD), false);
    return task || list;
}

static bool add_children(struct reading *reading, uint64_t set)
{
    if (!object_is(reading->heap, set, "set") || reading->steps >= MAX_STEPS)
        return false;
    item_list items = {0};
    reading->steps += set_list(reading->heap, set, MAX_STEPS - reading->steps, &items);
    VEC_FOREACH(item, &items)
        add_child(reading, item->key, false);
    VEC_FREE(&items);
    return true;
}

static bool add_task_group(struct reading *reading, uint64_t group)
{
    return object_is(reading->heap, group, "TaskGroup") &&
           add_children(reading, instance_find_attribute(reading->heap, group, "_tasks"));
}

/* The `with` blocks that a frame is in. Returns whether there are any. */
static bool read_blocks(struct reading *reading, struct slots slots)
{
    const struct heap heap = reading->heap;
    const size_t steps = reading->steps;
    for (size_t i = slots.locals; i < slots.count && reading->steps < MAX_STEPS; i++) {
        const uint64_t object = slot_with_object(heap, slots, i);
        if (!object)
            continue;
        reading->steps++;
        if (lock_of(heap, object))
            VEC_PUSH(&reading->waits->holders,
                     (struct task_pair){lock_of(heap, object), reading->index});
        else if (object_is(heap, object, "Timeout|CancelScope"))
            reading->wait->is_timed |= has_deadline(heap, object);
        else
            add_task_group(reading, object);
    }
    return reading->steps > steps;
}

static void read_all_blocks(struct reading *reading)
{
    bool has_blocks = false;
    VEC_FOREACH(call, &reading->awaits.list)
        has_blocks |= read_blocks(reading, suspended_blocks(call));
    suspended_list managers =
        has_blocks ? awaits_managers(reading->heap, &reading->awaits) : (suspended_list){0};
    VEC_FOREACH(manager, &managers)
        read_blocks(reading, manager->slots);
    VEC_FREE(&managers);
}

/* A task that wants a lock, or waits on its condition, can be in an `async with` of that lock
 * without holding it. */
static void read_calls(struct reading *reading)
{
    const struct heap heap = reading->heap;
    task_pair_list *holders = &reading->waits->holders;
    const size_t first = holders->count;
    struct task_wait *wait = reading->wait;
    uint64_t not_held = 0;
    read_all_blocks(reading);
    VEC_FOREACH(call, &reading->awaits.list) {
        const char *name = suspended_in_asyncio(reading->python, heap, call);
        wait->place = hash_number(hash_number(wait->place, call->frame.code), call->frame.offset);
        /* Only the last call can be leaving a group, whether that is asyncio's or AnyIO's. */
        const uint64_t self = slot_value(heap, call->slots, 0);
        if (call + 1 == VEC_END(&reading->awaits.list) && !string_equals(name, "sleep"))
            wait->joins |= add_task_group(reading, self);
        if (!string_matches(name, "acquire|wait|_wait|wait_for"))
            continue;
        not_held = lock_of(heap, self);
        wait->lock = string_equals(name, "acquire") ? not_held : 0;
        if (not_held || !string_matches(name, "_wait|wait_for"))
            continue;
        wait->is_timed |= !object_is(heap, slot_value(heap, call->slots, 1), "NoneType");
        wait->joins |= add_children(reading, self) || add_child(reading, self, true);
    }
    for (size_t i = holders->count; not_held && i-- > first;) {
        if (holders->items[i].key == not_held) {
            VEC_REMOVE(holders, i);
            break;
        }
    }
}

static void read_task(struct reading *reading)
{
    const struct task_object *task = &reading->tasks->items[reading->index];
    const struct task_object *awaited = task_list_find(reading->tasks, task->future);
    awaits_follow(reading->heap, task->coroutine, &reading->awaits);
    reading->steps += reading->awaits.list.count;
    if (!reading->awaits.list.count && !(reading->awaits.end && task->future))
        return;
    reading->wait->place = HASH_START;
    reading->wait->blocker = awaited ? awaited - reading->tasks->items : NOBODY_KNOWN;
    reading->wait->joins = add_child(reading, task->future, true);
    read_calls(reading);
}

static int compare_keys(const void *left, const void *right)
{
    return COMPARE(((const struct task_pair *)left)->key, ((const struct task_pair *)right)->key);
}

/* To cancel a task is to cancel what it awaits. */
static void pass_timeouts_down(const struct task_waits *waits, uint32_t count)
{
    VEC(uint32_t) timed = {0};
    for (uint32_t i = 0; i < count; i++)
        if (waits->each[i].is_timed)
            VEC_PUSH(&timed, i);
    while (timed.count) {
        const uint32_t parent = timed.items[--timed.count];
        FOREACH_WITH_KEY(child, &waits->children, parent) {
            if (!waits->each[child->task].is_timed)
                VEC_PUSH(&timed, child->task);
            waits->each[child->task].is_timed = true;
        }
    }
    VEC_FREE(&timed);
}

/* Each task has at most one blocker, so a walk either ends or runs into a circle. */
static void find_deadlocks(struct task_wait *waits, uint32_t count)
{
    AUTO_FREE uint32_t *walk = alloc_zeroed(count + 1, sizeof(*walk));
    for (uint32_t start = 0; start < count; start++) {
        uint32_t at = start;
        for (; at != NOBODY_KNOWN && !walk[at] && !waits[at].is_timed; at = waits[at].blocker)
            walk[at] = start + 1;
        for (; at != NOBODY_KNOWN && walk[at] == start + 1 && !waits[at].is_deadlocked;
             at = waits[at].blocker)
            waits[at].is_deadlocked = true;
    }
}

bool task_waits_read(struct python *python, struct heap heap, const task_object_list *tasks,
                     struct task_waits *waits)
{
    *waits = (struct task_waits){alloc_zeroed(tasks->count + 1, sizeof(struct task_wait))};
    struct reading reading = {python, heap, tasks, waits};
    for (; reading.index < tasks->count; reading.index++) {
        reading.wait = &waits->each[reading.index];
        reading.wait->blocker = NOBODY_KNOWN;
        if (reading.steps < MAX_STEPS)
            read_task(&reading);
    }
    VEC_SORT(&waits->holders, compare_keys);
    for (struct task_wait *wait = waits->each; wait < waits->each + tasks->count; wait++) {
        const struct task_pair *holder =
            VEC_SEARCH(&waits->holders, &(struct task_pair){wait->lock}, compare_keys);
        if (wait->lock)
            wait->blocker =
                holder && !object_is(heap, wait->lock, SEMAPHORES) ? holder->task : NOBODY_KNOWN;
    }
    pass_timeouts_down(waits, tasks->count);
    if (reading.steps < MAX_STEPS)
        find_deadlocks(waits->each, tasks->count);
    awaits_clear(&reading.awaits);
    return reading.steps < MAX_STEPS;
}

void task_waits_clear(struct task_waits *waits)
{
    free(waits->each);
    VEC_FREE(&waits->holders);
    VEC_FREE(&waits->children);
}
