/* Who could end each Python thread's wait. */
#include "base/alloc.h"
#include "model/page_cache.h"
#include "worker/stack/python/awaited_object.h"
#include "worker/stack/python/loops.h"
#include "worker/stack/python/parked.h"

#define MAX_THREADS 256 /* whose references are followed */
#define COPIES_FIRST 4
#define FRAMES_SEARCHED 48

struct python_thread_view {
    const struct thread_snapshot *source;
    struct thread *thread;
    struct python_frames frames;
    struct awaited_object awaited;
    id_list held;
};

struct views {
    struct heap heap;
    const struct snapshot *snapshot;
    VEC(struct python_thread_view) list;
    struct reach reach;
};

static uint64_t inode_at(const struct snapshot *snapshot, uint64_t address)
{
    const struct mapping *mapping = snapshot_find_mapping(snapshot, address);
    return mapping && string_starts_with(path_base_name(mapping->path), "sem.") ? mapping->inode
                                                                                : 0;
}

/* A thread that waits on a condition has let go of its lock, and one that is entering a `with`
 * has its __exit__ ready. */
static void list_held(const struct views *views, struct python_thread_view *view)
{
    const struct heap heap = views->heap;
    const struct python_frame *frames = view->frames.list.items;
    const bool is_entering = view->awaited.is_lock;
    const size_t entering = is_entering && string_ends_with(frames->frame.function, "__enter__");
    for (size_t i = view->awaited.caller; i < MIN(view->frames.list.count, FRAMES_SEARCHED); i++) {
        id_list locks = {0};
        frame_held_locks(heap, &frames[i], &locks);
        VEC_FOREACH(lock, &locks)
            if (!(is_entering && i <= entering && lock->id == view->awaited.address) &&
                !(string_starts_with(view->awaited.label, "Condition.") &&
                  lock->id == instance_find_attribute(heap, view->awaited.address, "_lock")))
                id_list_add(&view->held, lock->id);
        VEC_FREE(&locks);
    }
    VEC_FOREACH(lock, &view->held) {
        const uint64_t inode =
            inode_at(views->snapshot, heap_word(heap, object_fields(heap, lock->id)));
        if (inode)
            id_list_add(&view->thread->evidence.held_semaphores, inode);
    }
}

static uint64_t count_of(struct heap heap, uint64_t object)
{
    static const char *const counters[] = {"unfinished_tasks", "_number_left", "_index"};
    ARRAY_FOREACH(name, counters) {
        const uint64_t number = instance_find_attribute(heap, object, *name);
        if (number)
            return heap_number(heap, number);
    }
    return 0;
}

static bool has_name(struct views *views, const struct python_thread_view *view)
{
    for (size_t i = view->awaited.caller; i < MIN(view->frames.list.count, FRAMES_SEARCHED); i++) {
        reach_by_name(views->heap, &view->frames.list.items[i], false, &views->reach);
        if (reach_has(&views->reach, view->awaited.address))
            return true;
    }
    return false;
}

/* Of Popen._wait(self, timeout); else 0. */
static uint64_t allowed_ms_of(struct heap heap, const struct python_frame *frame)
{
    if (!string_matches(frame->frame.function, "Popen._wait|_wait") ||
        !string_equals(python_file_in_library(frame->frame.file), "subprocess.py"))
        return 0;
    return object_ms(heap, slot_value(heap, frame_slots(heap, frame), 1));
}

static void describe_wait(struct python *python, struct views *views,
                          struct python_thread_view *view)
{
    const struct wait *wait = &view->thread->wait;
    struct evidence *evidence = &view->thread->evidence;
    /* A loop that sleeps is getting somewhere if it has an end, and comes nearer to it. */
    for (size_t i = 0; wait->timed && i < MIN(view->frames.list.count, FRAMES_SEARCHED); i++)
        if (!python_file_is_standard(view->frames.list.items[i].frame.file))
            evidence->object_count += frame_loop_position(views->heap, &view->frames.list.items[i]);
    if (wait->kind == WAIT_NONE && !view->frames.cut)
        frames_list_levels(views->heap, &view->frames, evidence);
    evidence->allowed_ms = allowed_ms_of(views->heap, view->frames.list.items);
    if (wait->kind == WAIT_SYSCALL)
        evidence->is_parked =
            evidence->channels.count
                ? frames_await_nothing(views->heap, &view->frames)
                : wait->timed && view->thread->tid == views->snapshot->process.sample.header.pid &&
                      frame_only_sleeps(python, view->frames.list.items);
    if (wait->kind != WAIT_FUTEX)
        return;
    evidence->awaited_semaphore = inode_at(views->snapshot, wait->address);
    view->awaited = awaited_object_of(views->heap, &view->frames, view->source, wait->address);
    evidence->object = string_copy(view->awaited.label);
    if (view->awaited.caller) {
        evidence->object_count += count_of(views->heap, view->awaited.address);
        evidence->is_parked = !wait->timed &&
                              string_matches(evidence->object, "Event.*|Condition.*") &&
                              !has_name(views, view);
    }
}

/* An RLock and a Thread name their thread. A plain lock has a holder if one `with` is found. */
static void find_holder(const struct views *views, const struct python_thread_view *waiter,
                        uint32_t pid)
{
    const struct awaited_object *awaited = &waiter->awaited;
    struct thread *thread = waiter->thread;
    uint32_t owner = 0, holder = 0, holders = 0;
    VEC_FOREACH(other, &views->list) {
        const uint64_t pointer = other->source->detail.thread_pointer;
        if (awaited->is_lock
                ? other != waiter && object_has_word(views->heap, awaited->address, pointer)
                : pointer == awaited->owner)
            owner = other->thread->tid;
        if (id_list_has(&other->held, awaited->address)) {
            holder = other->thread->tid;
            holders++;
            id_list_add(&thread->evidence.releasers, holder);
        }
    }
    if (thread->evidence.awaited_semaphore || !(owner || holders == 1))
        return;
    thread->wait.holder_pid = pid;
    thread->wait.holder_tid = owner ?: holder;
    thread->evidence.is_holder_inferred = !owner;
}

static bool is_open(const struct python_thread_view *waiter, const struct python_thread_view *other)
{
    return waiter != other && waiter->awaited.address && !waiter->thread->wait.holder_tid &&
           !id_list_has(&waiter->thread->evidence.releasers, other->thread->tid);
}

static void offer_as_releaser(struct views *views, const struct python_thread_view *other)
{
    const struct heap heap = views->heap;
    for (size_t i = other->awaited.caller; i < MIN(other->frames.list.count, FRAMES_SEARCHED);
         i++) {
        const struct python_frame *frame = &other->frames.list.items[i];
        reach_by_name(heap, frame, true, &views->reach);
        VEC_FOREACH(waiter, &views->list)
            if (is_open(waiter, other) && reach_has(&views->reach, waiter->awaited.address) &&
                frame_names(heap, frame, waiter->awaited.verbs))
                id_list_add(&waiter->thread->evidence.releasers, other->thread->tid);
    }
}

static void offer_as_sharer(struct views *views, const struct python_thread_view *other)
{
    reach_anyhow(views->heap, &other->frames, &views->reach);
    other->thread->evidence.may_share_anything = views->reach.is_cut;
    VEC_FOREACH(waiter, &views->list)
        if (is_open(waiter, other) && reach_has(&views->reach, waiter->awaited.address))
            id_list_add(&waiter->thread->evidence.sharers, other->thread->tid);
}

/* At shutdown the interpreter waits for every thread that is not a daemon. */
static void find_non_daemons(struct python *python, const struct views *views,
                             const struct python_thread_view *waiter)
{
    const struct frame *innermost = &waiter->frames.list.items->frame;
    if (!string_equals(innermost->function, "_shutdown") ||
        !string_equals(path_base_name(innermost->file), "threading.py"))
        return;
    string_replace(&waiter->thread->evidence.object, string_copy("Thread.join"));
    VEC_FOREACH(other, &views->list) {
        const uint64_t flag = python_thread_attribute(python, other->source, "_daemonic");
        if (other != waiter && flag && !heap_number(views->heap, flag))
            id_list_add(&waiter->thread->evidence.releasers, other->thread->tid);
    }
}

static void relate(struct python *python, struct views *views, uint32_t pid)
{
    const size_t searched = MIN(views->list.count, MAX_THREADS);
    struct python_thread_view *list = views->list.items;
    bool has_open_wait = false;
    for (size_t i = 0; i < searched; i++) {
        describe_wait(python, views, &list[i]);
        list_held(views, &list[i]);
    }
    for (size_t i = 0; i < searched; i++) {
        if (list[i].awaited.address)
            find_holder(views, &list[i], pid);
        find_non_daemons(python, views, &list[i]);
        has_open_wait |= list[i].awaited.address && !list[i].thread->wait.holder_tid;
    }
    for (size_t i = 0; has_open_wait && i < searched; i++) {
        offer_as_releaser(views, &list[i]);
        offer_as_sharer(views, &list[i]);
    }
    for (size_t i = searched; i < views->list.count; i++)
        list[i].thread->evidence.may_share_anything = list[i].thread->evidence.was_not_searched =
            true;
}

void python_find_releasers(struct python *python, struct process *process)
{
    if (!python->heap.layout->frame_slots)
        return;
    AUTO_FREE struct memory *cached = page_cache_new(python->heap.memory, PAGES_OF_A_SEARCH);
    AUTO_FREE struct views *views = NEW(struct views);
    views->heap = (struct heap){cached, python->heap.layout};
    views->snapshot = python->snapshot;
    AUTO_FREE uint32_t *copies = alloc_zeroed(process->stacks.count + 1, sizeof(*copies));
    size_t kinds = 0;
    for (size_t i = 0; i < process->threads.count; i++) {
        const struct thread_snapshot *source = &python->snapshot->threads.items[i];
        struct python_frames frames = python_frames_read(python, source);
        struct thread *thread = &process->threads.items[i];
        if (!frames.list.count)
            continue;
        /* Past the limit, it is the copies in a large pool that are left out. */
        const bool is_copy = copies[MIN(thread->stack, process->stacks.count)]++ >= COPIES_FIRST;
        VEC_INSERT(&views->list, is_copy ? views->list.count : kinds++,
                   (struct python_thread_view){source, thread, frames});
    }
    relate(python, views, process->pid);
    VEC_FOREACH(view, &views->list) {
        python_frames_clear(&view->frames);
        free(view->awaited.label);
        VEC_FREE(&view->held);
    }
    VEC_FREE(&views->list);
}
