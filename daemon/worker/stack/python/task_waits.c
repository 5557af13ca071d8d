#include "worker/stack/python/task_waits.h"

#include <math.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "worker/stack/python/awaited_object.h"
#include "worker/stack/python/coroutines.h"

#define WORD 8ULL
/* Of all tasks together: coroutines, and the children of gather() and of task groups. */
#define MAX_STEPS 1000000
#define MAX_NESTED_MANAGERS 3

struct pair {
    uint64_t key; /* a lock, or the index of a task */
    uint32_t task;
};

typedef VEC(struct pair) pair_list;

struct reading {
    struct python *python;
    struct heap heap;
    const task_object_list *tasks;
    struct task_wait *waits;
    pair_list holders, children;
    size_t steps;
    uint32_t index; /* of the task at hand, and these are its awaits */
    struct awaits awaits;
};

static bool is_asyncios(struct reading *reading, const struct suspended *call, const char *names)
{
    const struct code *code =
        code_cache_get(&reading->python->codes, reading->heap, call->frame.code);
    return code && string_matches(code->name, names) &&
           string_starts_with(python_file_in_library(code->file), "asyncio/");
}

/* A condition stands for its lock. */
static uint64_t lock_of(struct heap heap, uint64_t object)
{
    if (object_is(heap, object, "Condition"))
        object = instance_find_attribute(heap, object, "_lock");
    return object_is(heap, object, "Lock") ? object : 0;
}

static bool has_deadline(struct heap heap, uint64_t scope)
{
    const uint64_t when = instance_find_attribute(heap, scope, "_when")
                              ?: instance_find_attribute(heap, scope, "_deadline");
    double seconds = 0;
    if (object_is(heap, when, "float"))
        memory_read(heap.memory, object_fields(heap, when), &seconds, sizeof(seconds));
    return !object_is(heap, when, "NoneType") && !isinf(seconds);
}

/* A list. In 3.11, a future has its attributes in a dict that is one of its fields. */
static uint64_t children_of_gather(struct heap heap, uint64_t future)
{
    if (!object_is(heap, future, "_GatheringFuture"))
        return 0;
    for (uint64_t at = object_fields(heap, future); at < object_end(heap, future); at += WORD)
        if (object_is(heap, heap_word(heap, at), "dict"))
            return dict_find_name(heap, heap_word(heap, at), "_children");
    return instance_find_attribute(heap, future, "_children");
}

static void add_child(struct reading *reading, uint64_t future, bool may_gather)
{
    const struct heap heap = reading->heap;
    const struct task_object *task = task_list_find(reading->tasks, future);
    const uint64_t list = !task && may_gather ? children_of_gather(heap, future) : 0;
    const uint64_t items = heap_word(heap, list + heap.layout->list_items);
    if (task)
        VEC_PUSH(&reading->children, (struct pair){reading->index, task - reading->tasks->items});
    for (uint64_t i = 0; i < sequence_length(heap, list) && reading->steps++ < MAX_STEPS; i++)
        add_child(reading, heap_word(heap, items + i * WORD), false);
}

static void add_task_group(struct reading *reading, uint64_t group)
{
    const struct heap heap = reading->heap;
    const uint64_t set =
        object_is(heap, group, "TaskGroup") ? instance_find_attribute(heap, group, "_tasks") : 0;
    if (!object_is(heap, set, "set") || reading->steps >= MAX_STEPS)
        return;
    item_list items = {0};
    const uint64_t slots = heap_word(heap, set + heap.layout->set_table - WORD);
    set_list(heap, set, MAX_STEPS - reading->steps, &items);
    reading->steps += MIN(slots, MAX_STEPS);
    VEC_FOREACH(item, &items)
        add_child(reading, item->key, false);
    VEC_FREE(&items);
}

static void read_blocks(struct reading *reading, struct slots slots, int depth);

/* A generator that is a context manager keeps its own blocks open. While it is being entered or
 * left, it is among the task's awaits. */
static void read_manager(struct reading *reading, uint64_t manager, int depth)
{
    AUTO(awaits_clear) struct awaits inner = {0};
    awaits_follow(reading->heap, instance_find_attribute(reading->heap, manager, "gen"), &inner);
    reading->steps += 1 + inner.list.count;
    VEC_FOREACH(call, &reading->awaits.list)
        if (inner.list.count && call->frame.address == inner.list.items->frame.address)
            return;
    if (inner.list.count)
        read_blocks(reading, inner.list.items->slots, depth + 1);
}

/* The `with` blocks that a frame is in. */
static void read_blocks(struct reading *reading, struct slots slots, int depth)
{
    const struct heap heap = reading->heap;
    for (size_t i = slots.locals; i + (depth == 0) < slots.count && reading->steps < MAX_STEPS;
         i++) {
        const uint64_t object = slot_with_object(heap, slots, i);
        if (!object)
            continue;
        reading->steps++;
        if (lock_of(heap, object))
            VEC_PUSH(&reading->holders, (struct pair){lock_of(heap, object), reading->index});
        else if (object_is(heap, object, "Timeout|CancelScope"))
            reading->waits[reading->index].is_timed |= has_deadline(heap, object);
        else if (object_is(heap, object, "_*GeneratorContextManager") &&
                 depth < MAX_NESTED_MANAGERS)
            read_manager(reading, object, depth);
        else
            add_task_group(reading, object);
    }
}

/* A task that wants a lock, or waits on its condition, can be in an `async with` of that lock
 * without holding it. */
static void read_calls(struct reading *reading)
{
    const size_t first = reading->holders.count;
    struct task_wait *wait = &reading->waits[reading->index];
    uint64_t not_held = 0;
    VEC_FOREACH(call, &reading->awaits.list) {
        const uint64_t self = slot_value(reading->heap, call->slots, 0);
        wait->place = hash_number(hash_number(wait->place, call->frame.code), call->frame.offset);
        read_blocks(reading, call->slots, 0);
        if (!is_asyncios(reading, call, "*acquire|*.wait|wait|wait_for|*__aexit__"))
            continue;
        not_held = lock_of(reading->heap, self);
        wait->lock = is_asyncios(reading, call, "*acquire") ? not_held : 0;
        add_task_group(reading, self);
        if (!not_held && is_asyncios(reading, call, "wait_for") &&
            !object_is(reading->heap, slot_value(reading->heap, call->slots, 1), "NoneType")) {
            wait->is_timed = true;
            add_child(reading, self, true);
        }
    }
    for (size_t i = reading->holders.count; not_held && i-- > first;) {
        if (reading->holders.items[i].key == not_held) {
            VEC_REMOVE(&reading->holders, i);
            break;
        }
    }
}

static void read_task(struct reading *reading)
{
    const struct task_object *task = &reading->tasks->items[reading->index];
    const struct task_object *awaited = task_list_find(reading->tasks, task->future);
    struct task_wait *wait = &reading->waits[reading->index];
    awaits_follow(reading->heap, task->coroutine, &reading->awaits);
    reading->steps += reading->awaits.list.count;
    /* Cython's coroutines have no frames. */
    if (!reading->awaits.list.count && !(reading->awaits.end && task->future))
        return;
    wait->place = HASH_START;
    wait->blocker = awaited ? awaited - reading->tasks->items : NOBODY_KNOWN;
    add_child(reading, task->future, true);
    read_calls(reading);
}

static int compare_keys(const void *left, const void *right)
{
    return COMPARE(((const struct pair *)left)->key, ((const struct pair *)right)->key);
}

/* To cancel a task is to cancel what it awaits. The children are listed in their parents' order. */
static void pass_timeouts_down(const struct reading *reading)
{
    const pair_list *children = &reading->children;
    VEC(uint32_t) timed = {0};
    for (uint32_t i = 0; i < reading->tasks->count; i++)
        if (reading->waits[i].is_timed)
            VEC_PUSH(&timed, i);
    while (timed.count) {
        const uint32_t parent = timed.items[--timed.count];
        for (size_t i = VEC_COUNT_BEFORE(children, each, each->key < parent);
             i < children->count && children->items[i].key == parent; i++) {
            const uint32_t child = children->items[i].task;
            if (!reading->waits[child].is_timed)
                VEC_PUSH(&timed, child);
            reading->waits[child].is_timed = true;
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
                     struct task_wait *waits)
{
    struct reading reading = {python, heap, tasks, waits};
    for (; reading.index < tasks->count; reading.index++) {
        waits[reading.index] = (struct task_wait){.blocker = NOBODY_KNOWN};
        if (reading.steps < MAX_STEPS)
            read_task(&reading);
    }
    VEC_SORT(&reading.holders, compare_keys);
    for (uint32_t i = 0; i < tasks->count; i++) {
        const struct pair *holder =
            VEC_SEARCH(&reading.holders, &(struct pair){waits[i].lock}, compare_keys);
        if (waits[i].lock)
            waits[i].blocker = holder ? holder->task : NOBODY_KNOWN;
    }
    pass_timeouts_down(&reading);
    if (reading.steps < MAX_STEPS)
        find_deadlocks(waits, tasks->count);
    VEC_FREE(&reading.holders);
    VEC_FREE(&reading.children);
    awaits_clear(&reading.awaits);
    return reading.steps < MAX_STEPS;
}
