/* asyncio's tasks, in groups that are at one place. */
#include "base/alloc.h"
#include "base/hash.h"
#include "model/page_cache.h"
#include "worker/stack/python/task_releasers.h"

#define NAMES_KEPT 3

struct place {
    struct task_group group;
    uint64_t key;
    uint32_t number; /* in the order in which they were found */
};

typedef VEC(struct place) place_list;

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

static struct task_group describe(const struct task_reading *reading, uint32_t index)
{
    const struct task_object *task = &reading->tasks.items[index];
    const struct task_wait *wait = &reading->waits.each[index];
    struct task_group group = {.is_deadlocked = wait->is_deadlocked};
    if (wait->blocker != NOBODY_KNOWN)
        *(wait->lock ? &group.lock_holder : &group.awaited_task) =
            task_name(reading->heap, &reading->tasks.items[wait->blocker]);
    AUTO(awaits_clear) struct awaits awaits = {0};
    task_follow(reading->heap, task, &awaits);
    for (size_t i = awaits.list.count; i-- > 0;) {
        struct python_frame *frame = &awaits.list.items[i].frame;
        if (python_frame_name(reading->python, reading->heap, frame))
            VEC_PUSH(&group.coroutines.frames, frame->frame);
    }
    if (awaits.is_cut)
        group.coroutines.cut = string_format("only the outermost %d awaits were read", MAX_AWAITS);
    return group;
}

/* Returns how many tasks are at no place. */
static size_t find_places(const struct task_reading *reading, place_list *places)
{
    size_t left_out = 0;
    for (uint32_t i = 0; i < reading->tasks.count; i++) {
        const struct task_object *task = &reading->tasks.items[i];
        struct task_wait *wait = &reading->waits.each[i];
        AUTO_FREE char *exception =
            wait->place ? NULL
                        : object_type_name(reading->heap, task_exception(reading->heap, task));
        wait->group = NOBODY_KNOWN;
        if (!wait->place && !exception)
            continue;
        /* A group's evidence is that of its first task, so it must not mix loops. */
        const uint64_t loop =
            reading->python->snapshot->wants_evidence ? task_loop(reading->heap, task) : 0;
        const uint64_t key =
            hash_string(hash_number(wait->place + loop, wait->is_deadlocked), exception);
        uint32_t at = 0;
        while (at < places->count && places->items[at].key != key)
            at++;
        left_out += at == MAX_TASK_GROUPS;
        if (at == MAX_TASK_GROUPS)
            continue;
        if (at == places->count)
            VEC_PUSH(places, (struct place){describe(reading, i), key, at})->group.exception =
                TAKE(exception);
        wait->group = at;
        struct task_group *group = &places->items[at].group;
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
static int compare_places(const void *left, const void *right)
{
    const struct task_group *a = &((const struct place *)left)->group,
                            *b = &((const struct place *)right)->group;
    return COMPARE(interest_of(b), interest_of(a))
               ?: COMPARE(a->count, b->count) ?: strverscmp(a->names.items[0], b->names.items[0]);
}

static size_t add_groups(const struct task_reading *reading, struct process *process)
{
    place_list places = {0};
    uint32_t index_of[MAX_TASK_GROUPS] = {0};
    const size_t left_out = find_places(reading, &places);
    VEC_SORT(&places, compare_places);
    VEC_FOREACH(place, &places) {
        index_of[place->number] = process->tasks.count;
        VEC_PUSH(&process->tasks, place->group);
    }
    for (size_t i = 0; i < reading->tasks.count; i++)
        if (reading->waits.each[i].group != NOBODY_KNOWN)
            reading->waits.each[i].group = index_of[reading->waits.each[i].group];
    VEC_FREE(&places);
    return left_out;
}

void python_read_tasks(struct python *python, struct process *process)
{
    if (!python->heap.layout->generator_frame || !is_in_loop(process, python->snapshot))
        return;
    AUTO_FREE struct memory *cached = page_cache_new(python->heap.memory, PAGES_OF_A_SEARCH);
    struct task_reading reading = {python, {cached, python->heap.layout}};
    bool is_whole = task_list_read(python, reading.heap, &reading.tasks);
    is_whole &= task_waits_read(python, reading.heap, &reading.tasks, &reading.waits);
    const size_t left_out = add_groups(&reading, process);
    if (python->snapshot->wants_evidence && is_whole && !left_out)
        task_releasers_find(&reading, process);
    if (!is_whole)
        string_list_add(&python->snapshot->remarks,
                        string_copy("asyncio's tasks were too many, or changed as they were read, "
                                    "so some are missing"));
    if (left_out)
        string_list_add(&python->snapshot->remarks,
                        string_format("%zu tasks are left out: the limit is %d different places",
                                      left_out, MAX_TASK_GROUPS));
    task_waits_clear(&reading.waits);
    VEC_FREE(&reading.tasks);
}
