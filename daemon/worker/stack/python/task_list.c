/* No header has the struct of a task, so its fields are found by their types. */
#include "worker/stack/python/task_list.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "model/secrets/secrets.h"
#include "worker/stack/python/coroutines.h"
#include "worker/stack/python/globals.h"

#define WORD 8ULL
#define MAX_SET_SLOTS (16ULL * MAX_TASKS)
#define LARGEST_THREAD_STATE 2048
#define LARGEST_TASK 256
#define KINDS_SEARCHED 16
#define THREADS_SEARCHED 1024
#define EXCEPTION_FIELD (4 * WORD) /* after its loop and three fields for callbacks */
#define CONTEXT "*.Context|Context"

struct search {
    struct heap heap;
    task_object_list *tasks;
    uint64_t type, context_at; /* of the latest task */
    bool is_cut;
};

/* One that is written in C ends with its future, its coroutine, its name and its context. Returns
 * the offset of that, or 0. */
static uint64_t find_context(struct heap heap, uint64_t task)
{
    const uint64_t first = object_fields(heap, 0) + 3 * WORD;
    for (uint64_t end = object_end(heap, task) - task; end > first; end -= WORD)
        if (object_is(heap, heap_word(heap, task + end - WORD), CONTEXT))
            return end - WORD;
    return 0;
}

/* A weak reference whose task is gone points to None. */
static void add_task(struct search *search, uint64_t address)
{
    const struct heap heap = search->heap;
    const uint64_t type = heap_word(heap, address + heap.layout->object_type);
    if (!type || type != search->type) {
        if (!object_is(heap, address, "*") || object_is(heap, address, "NoneType"))
            return;
        search->type = type;
        search->context_at = find_context(heap, address);
    }
    search->is_cut |= search->tasks->count == MAX_TASKS;
    const uint64_t context = address + search->context_at;
    if (search->tasks->count == MAX_TASKS)
        return;
    if (search->context_at)
        VEC_PUSH(search->tasks, (struct task_object){address, heap_word(heap, context - 2 * WORD),
                                                     heap_word(heap, context - WORD),
                                                     heap_word(heap, context - 3 * WORD), true});
    else
        VEC_PUSH(search->tasks,
                 (struct task_object){address, instance_find_attribute(heap, address, "_coro"),
                                      instance_find_attribute(heap, address, "_name"),
                                      instance_find_attribute(heap, address, "_fut_waiter")});
}

static int compare_words(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* Reading in the order of addresses spares pages. */
static void add_weak_set(struct search *search, uint64_t weak_set)
{
    const struct heap heap = search->heap;
    const uint64_t set = weak_set ? instance_find_attribute(heap, weak_set, "data") : 0;
    item_list items = {0};
    search->is_cut |=
        object_is(heap, set, "set") && set_list(heap, set, MAX_SET_SLOTS, &items) > MAX_SET_SLOTS;
    VEC_SORT(&items, compare_words);
    VEC_FOREACH(item, &items)
        item->key = heap_word(heap, object_fields(heap, item->key));
    VEC_SORT(&items, compare_words);
    VEC_FOREACH(item, &items)
        add_task(search, item->key);
    VEC_FREE(&items);
}

/* How far into its task a node of a thread's list lies; 0 if it is in none. */
static uint64_t offset_of_node(struct heap heap, uint64_t node)
{
    if (!object_is(heap, heap_word(heap, node - WORD), CONTEXT))
        return 0;
    for (uint64_t offset = WORD; offset < LARGEST_TASK; offset += WORD)
        if (object_is(heap, node - offset, "*") && object_end(heap, node - offset) > node)
            return offset;
    return 0;
}

/* From 3.14 on, a thread's state has the head of a ring, whose nodes point forth and back. */
static void add_ring(struct search *search, uint64_t state)
{
    const struct heap heap = search->heap;
    for (uint64_t head = state; head < state + LARGEST_THREAD_STATE; head += WORD) {
        uint64_t node = heap_word(heap, head);
        const uint64_t offset =
            node && heap_word(heap, node + WORD) == head ? offset_of_node(heap, node) : 0;
        if (!offset)
            continue;
        for (size_t i = 0; node && node != head && i <= MAX_TASKS; i++) {
            add_task(search, node - offset);
            node = heap_word(heap, node);
        }
        search->is_cut |= node != head;
        return;
    }
}

static void sort_and_merge(task_object_list *tasks)
{
    size_t kept = 0;
    VEC_SORT(tasks, compare_words);
    VEC_FOREACH(task, tasks)
        if (!kept || tasks->items[kept - 1].address != task->address)
            tasks->items[kept++] = *task;
    tasks->count = kept;
}

/* A ring drops a task as it finishes. Whoever has kept that task still refers to it. */
static void add_finished(struct search *search)
{
    const struct heap heap = search->heap;
    const size_t count = search->tasks->count;
    AUTO_FREE struct reach *reach = NEW(struct reach);
    AUTO(awaits_clear) struct awaits awaits = {0};
    id_list codes = {0};
    for (size_t i = 0; i < count && codes.count < KINDS_SEARCHED; i++) {
        awaits_follow(heap, search->tasks->items[i].coroutine, &awaits);
        if (!awaits.list.count || id_list_has(&codes, awaits.list.items->frame.code))
            continue;
        id_list_add(&codes, awaits.list.items->frame.code);
        AUTO(python_frames_clear) struct python_frames frames = awaits_frames(heap, &awaits);
        reach_anyhow(heap, &frames, reach);
        ARRAY_FOREACH(object, reach->table)
            if (*object && heap_word(heap, *object + heap.layout->object_type) == search->type)
                add_task(search, *object);
    }
    VEC_FREE(&codes);
}

bool task_list_read(const struct python *python, struct heap heap, task_object_list *tasks)
{
    const unsigned version = heap.layout->version;
    struct search search = {heap, tasks};
    add_weak_set(&search, python_global(python, "asyncio.tasks",
                                        version < PYTHON_VERSION(3, 12) ? "_all_tasks"
                                                                        : "_scheduled_tasks"));
    for (size_t i = 0; version >= PYTHON_VERSION(3, 14) &&
                       i < MIN(python->states.count, THREADS_SEARCHED) && !search.is_cut;
         i++)
        add_ring(&search, python->states.items[i].address);
    if (version >= PYTHON_VERSION(3, 14) && python->snapshot->wants_evidence)
        add_finished(&search);
    sort_and_merge(tasks);
    return !search.is_cut;
}

const struct task_object *task_list_find(const task_object_list *tasks, uint64_t address)
{
    return VEC_SEARCH(tasks, &address, compare_words);
}

/* From 3.12 on, a task that was given no name has only its number. */
char *task_name(struct heap heap, const struct task_object *task)
{
    if (object_is(heap, task->name, "int"))
        return string_format("Task-%" PRIu64, heap_number(heap, task->name));
    char *name = object_is(heap, task->name, "str") ? heap_string(heap, task->name) : NULL;
    secrets_mask_in_place(&name, string_ends_with(name, "..."));
    return name ?: string_copy("with no name");
}

uint64_t task_exception(struct heap heap, const struct task_object *task)
{
    const uint64_t found =
        task->is_in_c ? heap_word(heap, object_fields(heap, task->address) + EXCEPTION_FIELD)
                      : instance_find_attribute(heap, task->address, "_exception");
    return object_is_exception(heap, found) && !object_is(heap, found, "*CancelledError") ? found
                                                                                          : 0;
}

uint64_t task_loop(struct heap heap, const struct task_object *task)
{
    return task->is_in_c ? heap_word(heap, object_fields(heap, task->address))
                         : instance_find_attribute(heap, task->address, "_loop");
}
