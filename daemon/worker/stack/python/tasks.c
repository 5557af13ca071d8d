/* asyncio's tasks in groups that are at one place, and whom each waits for. */
#include "base/alloc.h"
#include "base/hash.h"
#include "model/page_cache.h"
#include "worker/stack/python/awaited_object.h"
#include "worker/stack/python/coroutines.h"
#include "worker/stack/python/task_list.h"

#define MAX_PLACES 256
#define NAMES_KEPT 3
/* Of all tasks together. */
#define MAX_COROUTINES 1000000
#define NOBODY_KNOWN UINT32_MAX

/* What is known of the task with the same index. */
struct task_state {
    uint64_t place; /* a digest of its coroutines' lines; 0 if it has finished */
    uint64_t lock;  /* that it wants */
    uint32_t blocker, visited_from;
    bool is_timed, is_deadlocked;
};

struct holding {
    uint64_t lock;
    uint32_t task;
};

struct reading {
    struct python *python;
    struct heap heap;
    task_object_list tasks;
    struct task_state *states;
    VEC(struct holding) holdings;
    struct awaits awaits; /* of the task at hand */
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

/* A task that is entering an `async with`, or waits on its condition, has that lock on its stack
 * and does not hold it. */
static void list_holdings(struct reading *reading, uint32_t index)
{
    const struct heap heap = reading->heap;
    const size_t first = reading->holdings.count;
    struct task_state *state = &reading->states[index];
    uint64_t not_held = 0;
    VEC_FOREACH(call, &reading->awaits.list) {
        state->is_timed |= is_asyncios(reading, call, "wait_for");
        if (is_asyncios(reading, call, "*__aenter__|*.wait|wait"))
            not_held = lock_of(heap, slot_value(heap, call->slots, 0)) ?: not_held;
        for (size_t i = call->slots.locals; i + 1 < call->slots.count; i++) {
            const uint64_t object = slot_with_object(heap, call->slots, i);
            state->is_timed |= object && object_is(heap, object, "Timeout|CancelScope");
            if (object && lock_of(heap, object))
                VEC_PUSH(&reading->holdings, (struct holding){lock_of(heap, object), index});
        }
    }
    for (size_t i = reading->holdings.count; not_held && i-- > first;) {
        if (reading->holdings.items[i].lock == not_held) {
            VEC_REMOVE(&reading->holdings, i);
            break;
        }
    }
}

static void read_state(struct reading *reading, uint32_t index)
{
    const struct task_object *task = &reading->tasks.items[index];
    const struct task_object *awaited = task_list_find(&reading->tasks, task->future);
    struct task_state *state = &reading->states[index];
    *state =
        (struct task_state){.blocker = awaited ? awaited - reading->tasks.items : NOBODY_KNOWN};
    awaits_follow(reading->heap, task->coroutine, &reading->awaits);
    if (!reading->awaits.list.count) {
        /* Cython's coroutines have no frames. */
        state->place = reading->awaits.end && task->future;
        return;
    }
    state->place = HASH_START;
    VEC_FOREACH(call, &reading->awaits.list)
        state->place = hash_number(hash_number(state->place, call->frame.code), call->frame.offset);
    const struct suspended *last = &VEC_END(&reading->awaits.list)[-1];
    if (is_asyncios(reading, last, "*acquire"))
        state->lock = lock_of(reading->heap, slot_value(reading->heap, last->slots, 0));
    list_holdings(reading, index);
}

static int compare_holdings(const void *left, const void *right)
{
    return COMPARE(((const struct holding *)left)->lock, ((const struct holding *)right)->lock);
}

/* Each task has at most one blocker, so a walk either ends or runs into a circle. A timeout would
 * open that. */
static void find_deadlocks(struct reading *reading)
{
    struct task_state *states = reading->states;
    VEC_SORT(&reading->holdings, compare_holdings);
    for (uint32_t i = 0; i < reading->tasks.count; i++) {
        const struct holding *holding =
            VEC_SEARCH(&reading->holdings, &(struct holding){states[i].lock}, compare_holdings);
        states[i].blocker = holding ? holding->task : states[i].blocker;
    }
    for (uint32_t start = 0; start < reading->tasks.count; start++) {
        uint32_t at = start;
        for (; at != NOBODY_KNOWN && !states[at].visited_from && !states[at].is_timed;
             at = states[at].blocker)
            states[at].visited_from = start + 1;
        for (; at != NOBODY_KNOWN && states[at].visited_from == start + 1 &&
               !states[at].is_deadlocked;
             at = states[at].blocker)
            states[at].is_deadlocked = true;
    }
}

static struct task_group describe(struct reading *reading, uint32_t index)
{
    const struct task_object *task = &reading->tasks.items[index];
    const struct task_state *state = &reading->states[index];
    struct task_group group = {.is_deadlocked = state->is_deadlocked};
    if (state->blocker != NOBODY_KNOWN)
        *(state->lock ? &group.lock_holder : &group.awaited_task) =
            task_name(reading->heap, &reading->tasks.items[state->blocker]);
    awaits_follow(reading->heap, task->coroutine, &reading->awaits);
    for (size_t i = reading->awaits.list.count; i-- > 0;) {
        struct python_frame *frame = &reading->awaits.list.items[i].frame;
        if (python_frame_name(reading->python, reading->heap, frame))
            VEC_PUSH(&group.coroutines.frames, frame->frame);
    }
    if (reading->awaits.is_cut)
        group.coroutines.cut = string_format("only the outermost %d awaits were read", MAX_AWAITS);
    return group;
}

/* Returns how many tasks are in no group. */
static size_t add_groups(struct reading *reading, struct process *process)
{
    uint64_t keys[MAX_PLACES];
    size_t left_out = 0;
    for (uint32_t i = 0; i < reading->tasks.count; i++) {
        const struct task_object *task = &reading->tasks.items[i];
        const struct task_state *state = &reading->states[i];
        AUTO_FREE char *exception = state->place ? NULL : task_exception(reading->heap, task);
        if (!state->place && !exception)
            continue;
        const uint64_t key =
            hash_string(hash_number(state->place, state->is_deadlocked), exception);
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
    AUTO_FREE struct task_state *states = alloc_zeroed(reading.tasks.count + 1, sizeof(*states));
    reading.states = states;
    size_t coroutines = 0;
    for (uint32_t i = 0; i < reading.tasks.count; i++) {
        states[i].blocker = NOBODY_KNOWN;
        is_whole &= coroutines < MAX_COROUTINES;
        if (coroutines < MAX_COROUTINES)
            read_state(&reading, i);
        coroutines += reading.awaits.list.count;
    }
    find_deadlocks(&reading);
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
    VEC_FREE(&reading.holdings);
    awaits_clear(&reading.awaits);
}
