/* Waits on a futex with no known holder: conditions, queues, events, futures, barriers. */
#include "diagnose/frames.h"
#include "diagnose/hang/releaser_list.h"

static bool awaits(const struct job_thread *thread, const char *objects)
{
    return string_matches(thread->evidence->object, objects);
}

/* For the next piece of work, which need never come; a result or a lock must. */
static bool waits_for_work(const struct job_thread *thread)
{
    return !thread_has_role(thread, ROLE_RESULT) && !thread_has_role(thread, ROLE_NEVER_IDLE) &&
           !thread_wants_lock(thread) && !awaits(thread, "*.put|*.join");
}

/* With a timeout, that is also how threads sleep. */
static bool may_be_sleeping(const struct job_thread *thread)
{
    return thread->wait->timed && waits_for_work(thread) && !awaits(thread, "*.get");
}

static enum until search_team(const struct search *search)
{
    /* With a stack that was cut, a thread cannot be ruled out. */
    VEC_FOREACH(thread, &search->waiter->process->threads)
        if (stack_has_openmp(&thread->stack) || thread->stack.cut)
            add_thread(search, thread,
                       stack_has_openmp(&thread->stack) ? LINK_SURE : LINK_POSSIBLE);
    return UNTIL_RELEASED;
}

static enum until search_other_processes(const struct search *search)
{
    const struct job_thread *waiter = search->waiter;
    const uint64_t semaphore = waiter->evidence->awaited_semaphore;
    if (semaphore)
        VEC_FOREACH(thread, &search->graph->threads)
            if (id_list_has(&thread->evidence->held_semaphores, semaphore))
                add_thread(search, thread, LINK_SURE);
    if (search->found->list.count)
        return UNTIL_RELEASED;
    add_process(search, waiter->process, LINK_LIKELY);
    add_members(search, LINK_LIKELY);
    if (may_be_sleeping(waiter) && thread_has_role(waiter, ROLE_WAITING))
        return search_sleep(search);
    /* An event, a barrier or a queue: any member may be on its way there. */
    if (thread_has_role(waiter, ROLE_WAITING)) {
        add_members(search, LINK_SURE);
        return waiter->process->scanned->catches_termination && waits_for_work(waiter)
                   ? UNTIL_SIGNAL
                   : UNTIL_RELEASED;
    }
    return semaphore ? UNTIL_RELEASED : UNTIL_UNKNOWN;
}

static bool may_share(const struct job_thread *thread, const struct evidence *awaited)
{
    return !thread->has_python || !awaited->object || thread->evidence->may_share_anything ||
           id_list_has(&awaited->sharers, thread->thread->tid) || thread_is_in_poll_of_loop(thread);
}

/* Such as a profiler, which is busy whenever it is the one to collect garbage. */
static bool is_library_ticker(const struct job_thread *thread, const struct evidence *awaited)
{
    return thread_is_asleep(thread) && !thread->has_own_python &&
           !id_list_has(&awaited->sharers, thread->thread->tid);
}

/* With no thread that plainly would answer, it may be one whose code cannot be seen. */
static enum strength strength_by_sharing(const struct job_thread *thread,
                                         const struct job_thread *waiter, bool is_last_hope)
{
    const struct evidence *awaited = waiter->evidence;
    if (!may_share(thread, awaited) ||
        (is_library_ticker(thread, awaited) && thread_has_role(waiter, ROLE_RESULT)))
        return LINK_UNLIKELY;
    if (!is_last_hope)
        return thread->has_python ? LINK_POSSIBLE : LINK_UNLIKELY;
    /* A program may wait for good on a server that it runs in another thread. A task does not. */
    if (thread_is_listening(thread))
        return waits_for_work(waiter) ||
                       (thread_is_in_poll_of_loop(thread) && awaits(waiter, "Future.*|Event.*") &&
                        !thread_has_role(waiter, ROLE_WORKER))
                   ? LINK_SURE
                   : LINK_POSSIBLE;
    if (thread_is_in_poll_of_loop(thread) &&
        (waits_for_work(waiter) || awaits(waiter, "Future.*|Event.*")))
        return LINK_SURE;
    if (id_list_has(&awaited->sharers, thread->thread->tid) ||
        (!awaited->object && thread->has_own_python))
        return LINK_LIKELY;
    return thread->has_python ? LINK_POSSIBLE : LINK_UNLIKELY;
}

static enum until search_python(const struct search *search)
{
    const struct job_thread *waiter = search->waiter;
    const struct job_process *process = waiter->process;
    const struct evidence *awaited = waiter->evidence;
    VEC_FOREACH(thread, &process->threads)
        if (id_list_has(&awaited->releasers, thread->thread->tid) ||
            (!awaited->object && thread->has_python && thread_has_role(waiter, ROLE_SHUTDOWN)))
            add_thread(search, thread, LINK_SURE);
    if (!search->found->list.count && thread_has_role(waiter, ROLE_RESULT))
        add_pool_workers(search);
    const bool has_releaser = has_active_releaser(search);
    /* An event loop only passes a task's result on from a worker. */
    const bool is_task = search->found->list.count && thread_has_role(waiter, ROLE_TASK);
    const bool has_lost_child = graph_find_loss(search->graph, waiter, false);
    const bool has_lost_thread = graph_find_loss(search->graph, waiter, true);
    const bool has_lost_feeder = graph_has_lost_feeder(search->graph, waiter);
    VEC_FOREACH(thread, &process->threads) {
        /* A server's threads come and go with its clients. */
        const bool explains =
            thread_is_listening(thread)
                ? (has_lost_child && !waits_for_work(waiter)) || has_lost_feeder
                : has_lost_child || (has_lost_thread && !awaits(waiter, "Future.*"));
        add_thread(search, thread,
                   strength_by_sharing(thread, waiter, !has_releaser && !explains && !is_task));
    }
    if (may_be_sleeping(waiter) && (waiter->thread->motion == MOTION_BLOCKED ||
                                    awaited->is_retrying || !(has_releaser || has_lost_thread)))
        return search_sleep(search);
    if (has_releaser || !waits_for_work(waiter) || awaits(waiter, "*.get"))
        return UNTIL_RELEASED;
    if (process->scanned->catches_termination || (awaited->is_parked && !awaited->sharers.count))
        return UNTIL_SIGNAL;
    /* It may be how a service waits for Ctrl-C. */
    const bool may_be_parked = !awaits(waiter, "Condition.*|Barrier.*") && !has_lost_thread &&
                               thread_is_main(waiter) &&
                               process->scanned->pid == search->graph->seen->root_pid;
    return may_be_parked ? UNTIL_UNKNOWN : UNTIL_RELEASED;
}

static bool shares_code(const struct job_thread *thread, const struct frame *caller)
{
    VEC_FOREACH(frame, &thread->stack.frames)
        if (string_equals(frame->module, caller->module))
            return true;
    return thread->stack.cut || !thread->stack.frames.count;
}

static const char *caller_of_once(const struct stack *stack, size_t depth)
{
    const struct frame *once = stack_find_function(stack, "*pthread_once*", depth);
    return once && once + 1 < VEC_END(&stack->frames) ? once[1].function : NULL;
}

/* It has come through the same caller into the initializer that the waiter waits for. */
static bool runs_initializer(const struct job_thread *thread, const struct job_thread *waiter)
{
    const char *caller = caller_of_once(&waiter->stack, FRAMES_OF_A_LOCK_CALL);
    return caller && thread->wait->address != waiter->wait->address &&
           string_equals(caller_of_once(&thread->stack, MAX_FRAMES), caller);
}

/* Of a thread that runs the same library as the waiter. A native program's own thread that waits
 * for a child or a pipe is no heartbeat. */
static bool is_sure_in_library(const struct job_thread *thread, const struct job_thread *waiter)
{
    return (thread_is_listening(thread) && waits_for_work(waiter)) ||
           runs_initializer(thread, waiter) ||
           (thread_has_role(waiter, ROLE_BACKWARD) && thread_has_role(thread, ROLE_BACKWARD)) ||
           (!thread->has_python && (thread->kind == WAIT_CHILD || thread->kind == WAIT_PIPE_READ));
}

/* Python starts its own threads in the standard library. The library that calls back may keep its
 * locks in another file, so each file that the waiter has called into counts. */
static bool is_callback(const struct job_thread *thread, const struct job_thread *waiter)
{
    if (!thread->has_own_python || thread_is_main(thread) ||
        frame_is_standard_python(stack_outermost_python(&thread->stack)))
        return false;
    VEC_FOREACH(frame, &waiter->stack.frames)
        if (frame->language != LANGUAGE_PYTHON && !frame_is_system(frame) &&
            !frame_is_cpython(frame) && shares_code(thread, frame))
            return true;
    return false;
}

static enum until search_native(const struct search *search)
{
    const struct job_thread *waiter = search->waiter;
    const struct frame *caller = stack_innermost_caller(&waiter->stack);
    VEC_FOREACH(thread, &waiter->process->threads) {
        const bool is_in_library = !caller || shares_code(thread, caller);
        add_thread(search, thread,
                   is_in_library && is_sure_in_library(thread, waiter) ? LINK_SURE
                   : is_callback(thread, waiter)                       ? LINK_LIKELY
                   : is_in_library || thread->has_own_python           ? LINK_POSSIBLE
                                                                       : LINK_UNLIKELY);
    }
    /* A runtime's future can be completed by whatever reaches any of the process's descriptors. */
    VEC_FOREACH(releaser, &search->found->list)
        search->found->is_complete &= !releaser->thread || releaser->strength == LINK_SURE ||
                                      releaser->thread->has_python ||
                                      !releaser->thread->evidence->channels.count;
    if (may_be_sleeping(waiter))
        return search_sleep(search);
    const bool may_await_signal = waits_for_work(waiter) && !waiter->has_python &&
                                  waiter->process->scanned->catches_termination;
    return may_await_signal             ? UNTIL_SIGNAL
           : waiter->stack.frames.count ? UNTIL_RELEASED
                                        : UNTIL_UNKNOWN;
}

enum until search_futex(const struct search *search)
{
    const struct job_thread *waiter = search->waiter;
    if (thread_is_in_openmp_runtime(waiter))
        return search_team(search);
    if (waiter->evidence->awaited_semaphore || (waiter->wait->shared && waiter->kind != WAIT_FUTEX))
        return search_other_processes(search);
    if (thread_waits_in_python(waiter))
        return search_python(search);
    /* Many libraries ask for a shared futex and never share it. */
    if (waiter->wait->shared)
        add_members(search, LINK_LIKELY);
    return search_native(search);
}
