#include "worker/stack/python/task_releasers.h"

#include "base/alloc.h"
#include "worker/stack/python/awaited_object.h"

/* Whose references are followed. With more groups than this, none gets releasers by name. */
#define MAX_GROUPS_SEARCHED 48
#define MAX_THREADS_SEARCHED 32
#define FRAMES_SEARCHED 48
#define ALL_VERBS "put|put_nowait|get|get_nowait|task_done|set*|release|notify*|abort"

struct view {
    struct task_evidence *evidence;
    const struct task_object *task; /* the group's first */
    struct python_frames frames;
    uint64_t object; /* that it awaits, if it is one that any code could act on */
    const char *verbs;
};

struct views {
    const struct task_reading *reading;
    struct heap heap;
    VEC(struct view) list; /* of each group */
    id_list entries;       /* the code that each starts in */
    struct calls calls;
    string_list verbs; /* those among its names */
    struct reach reach;
};

void task_follow(struct heap heap, const struct task_object *task, struct awaits *awaits)
{
    awaits_follow(heap, task->coroutine, awaits);
    if (!awaits->list.count)
        awaits_follow_traceback(heap, task_exception(heap, task), awaits);
}

static bool has_variable(struct heap heap, const struct suspended *call, uint64_t object)
{
    for (size_t i = 0; i < call->slots.locals; i++)
        if (slot_value(heap, call->slots, i) == object)
            return true;
    return false;
}

/* Of the calls into asyncio at its end, the outermost that waits on an object counts: Queue.join,
 * and not the Event.wait that it has come to. */
static enum task_state find_object(const struct views *views, const struct awaits *awaits,
                                   struct view *view)
{
    const struct heap heap = views->heap;
    for (size_t i = awaits->list.count; i-- > 0;) {
        const struct suspended *call = &awaits->list.items[i];
        const char *name = suspended_in_asyncio(views->reading->python, heap, call);
        const uint64_t self = slot_value(heap, call->slots, 0);
        AUTO_FREE char *type = object_type_name(heap, self);
        if (string_equals(name, "sleep")) {
            view->evidence->sleep_ms = object_ms(heap, self);
            return TASK_SLEEPS;
        }
        if (string_equals(name, "_wait_for_data"))
            return view->evidence->is_called_back && has_variable(heap, awaits->list.items, self)
                       ? TASK_AWAITS_CLIENT
                       : TASK_AWAITS_OUTSIDE;
        if (!verbs_of_method(name) ||
            !string_matches(type, "*Queue|Event|Condition|Lock|*Semaphore"))
            break;
        string_replace(&view->evidence->object, string_format("%s.%s", type, name));
        view->object = self;
        view->verbs = verbs_of_method(name);
    }
    if (view->object)
        return TASK_AWAITS_OBJECT;
    view->object = view->task->future;
    view->verbs = verbs_of_method("result");
    VEC_FOREACH(call, &awaits->list) {
        const char *name = suspended_in_asyncio(views->reading->python, heap, call);
        /* Before 3.12, wait_for() awaits a future of its own. */
        if (string_equals(name, "wait_for") &&
            object_is(heap, slot_value(heap, call->slots, 0), "*Future"))
            view->object = slot_value(heap, call->slots, 0);
    }
    VEC_FOREACH(call, &awaits->list)
        if (!suspended_in_asyncio(views->reading->python, heap, call) &&
            has_variable(heap, call, view->object))
            return TASK_AWAITS_OBJECT;
    return TASK_AWAITS_OUTSIDE;
}

/* start_server() calls its handler with a reader and a writer. */
static bool is_handler(struct heap heap, const struct awaits *awaits)
{
    if (!awaits->list.count)
        return false;
    const struct slots all = awaits->list.items->slots,
                       arguments = {all.first, 0, MIN(all.locals, 3)};
    return slot_of_type(heap, arguments, "StreamReader") &&
           slot_of_type(heap, arguments, "StreamWriter");
}

static void describe(struct views *views, struct view *view)
{
    const struct heap heap = views->heap;
    const struct task_wait *wait =
        &views->reading->waits.each[view->task - views->reading->tasks.items];
    struct task_evidence *evidence = view->evidence;
    AUTO(awaits_clear) struct awaits awaits = {0};
    task_follow(heap, view->task, &awaits);
    view->frames = awaits_frames(heap, &awaits);
    if (awaits.list.count)
        id_list_add(&views->entries, awaits.list.items->frame.code);
    evidence->is_called_back =
        awaits.list.count && (awaits.starts_in_cython || is_handler(heap, &awaits));
    if (!wait->place || !view->task->future)
        return;
    evidence->state = wait->joins ? wait->joins_future ? TASK_AWAITS_OUTSIDE : TASK_JOINS
                      : awaits_nothing(heap, &awaits, true) ? TASK_IS_PARKED
                                                            : find_object(views, &awaits, view);
    FOREACH_WITH_KEY(holder, &views->reading->waits.holders, wait->lock) {
        id_list_add(&evidence->releasers, views->reading->waits.each[holder->task].group);
        view->object = 0;
    }
}

static void add_views(struct views *views, struct process *process)
{
    const struct task_reading *reading = views->reading;
    VEC_FOREACH(group, &process->tasks) {
        group->evidence.is_timed = true;
        VEC_PUSH(&views->list, (struct view){&group->evidence});
    }
    for (uint32_t i = 0; i < reading->tasks.count; i++) {
        const struct task_wait *wait = &reading->waits.each[i];
        if (wait->group >= views->list.count)
            continue;
        struct view *view = &views->list.items[wait->group];
        view->task = view->task ?: &reading->tasks.items[i];
        view->evidence->is_timed &= wait->is_timed;
        FOREACH_WITH_KEY(child, &reading->waits.children, i)
            if (reading->waits.each[child->task].group != NOBODY_KNOWN)
                id_list_add(&view->evidence->children, reading->waits.each[child->task].group);
    }
    VEC_FOREACH(view, &views->list)
        describe(views, view);
}

static void follow_calls(struct views *views, const struct python_frames *frames)
{
    reach_by_calls(views->heap, frames, &views->calls);
    string_list_clear(&views->verbs);
    ARRAY_FOREACH(each, views->calls.names.table) {
        AUTO_FREE char *name = *each ? heap_string(views->heap, *each) : NULL;
        if (string_matches(name, ALL_VERBS))
            string_list_add(&views->verbs, TAKE(name));
    }
}

/* With `is_hopeful`, the object may lie beyond what was followed. */
static bool could_release(const struct views *views, const struct view *waiter, bool is_hopeful)
{
    const struct reach *objects = &views->calls.objects;
    VEC_FOREACH(verb, &views->verbs)
        if (waiter->object && string_matches(*verb, waiter->verbs))
            return reach_has(objects, waiter->object) || (is_hopeful && objects->is_cut);
    return false;
}

static void offer_task(struct views *views, uint32_t index, bool is_dead)
{
    const struct view *other = &views->list.items[index];
    follow_calls(views, &other->frames);
    VEC_FOREACH(waiter, &views->list)
        if (waiter != other && could_release(views, waiter, is_dead))
            id_list_add(&waiter->evidence->sharers, index);
    for (size_t i = 0; i < MIN(other->frames.list.count, FRAMES_SEARCHED); i++) {
        const struct python_frame *frame = &other->frames.list.items[i];
        bool is_searched = false;
        VEC_FOREACH(waiter, &views->list) {
            if (!id_list_has(&waiter->evidence->sharers, index) ||
                !frame_names(views->heap, frame, waiter->verbs))
                continue;
            if (!is_searched)
                reach_by_name(views->heap, frame, false, &views->reach);
            is_searched = true;
            if (reach_has(&views->reach, waiter->object))
                id_list_add(&waiter->evidence->releasers, index);
        }
    }
}

/* Both kinds of loop keep the id of the thread that runs them. */
static bool runs_loop(struct heap heap, const struct thread_snapshot *thread, uint64_t loop)
{
    const uint64_t id = instance_find_attribute(heap, loop, "_thread_id");
    return (id && heap_number(heap, id) == thread->detail.thread_pointer) ||
           object_has_word(heap, loop, thread->detail.thread_pointer);
}

static void offer_thread(struct views *views, const struct thread_snapshot *thread, size_t *budget)
{
    const uint32_t tid = thread->detail.sample.tid;
    AUTO(python_frames_clear)
    struct python_frames frames = python_frames_read(views->reading->python, thread);
    const uint64_t main = frames_main_task(views->heap, &frames);
    bool has_loop = false;
    VEC_FOREACH(view, &views->list) {
        if (!frames.list.count ||
            !runs_loop(views->heap, thread, task_loop(views->heap, view->task)))
            continue;
        view->evidence->tid = tid;
        view->evidence->is_main = view->task->address == main;
        has_loop = true;
    }
    if (has_loop || !frames.list.count || !*budget)
        return;
    --*budget;
    follow_calls(views, &frames);
    VEC_FOREACH(waiter, &views->list)
        if (could_release(views, waiter, false))
            id_list_add(&waiter->evidence->threads, tid);
}

void task_releasers_find(const struct task_reading *reading, struct process *process)
{
    AUTO_FREE struct views *views = NEW(struct views);
    views->reading = reading;
    views->heap = reading->heap;
    views->calls.skipped = &views->entries;
    add_views(views, process);
    bool has_object = false;
    VEC_FOREACH(view, &views->list)
        has_object |= view->object && views->list.count <= MAX_GROUPS_SEARCHED;
    for (uint32_t i = 0; has_object && i < views->list.count; i++)
        offer_task(views, i, process->tasks.items[i].exception);
    size_t budget = has_object ? MAX_THREADS_SEARCHED : 0;
    VEC_FOREACH(thread, &reading->python->snapshot->threads)
        if (views->list.count)
            offer_thread(views, thread, &budget);
    VEC_FOREACH(view, &views->list)
        python_frames_clear(&view->frames);
    VEC_FREE(&views->list);
    VEC_FREE(&views->entries);
    string_list_clear(&views->verbs);
}
