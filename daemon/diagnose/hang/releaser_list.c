#include "diagnose/hang/releaser_list.h"

#include "diagnose/hang/thresholds.h"

/* A Timer runs once. One that was set after the wait began is how some heartbeats tick. */
static bool is_pending_timer(const struct search *search, const struct job_thread *thread)
{
    return thread_is_timer(thread) && thread->wait->sleep_ms <= LONGEST_CALLBACK_TIMER_MS &&
           thread->thread->motion_ms + search->graph->seen->hang_after_ms / SCANS_IN_HANG_AFTER >=
               search->waiter->evidence->progress_age_ms;
}

void add_thread(const struct search *search, const struct job_thread *thread,
                enum strength strength)
{
    if (thread == search->waiter || thread_is_bystander(thread) ||
        (strength < LINK_SURE && thread_has_role(thread, ROLE_HELPER)))
        return;
    if ((strength == LINK_POSSIBLE || strength == LINK_LIKELY) && is_pending_timer(search, thread))
        strength = LINK_SURE;
    VEC_PUSH(&search->found->list, (struct releaser){thread->process, thread, strength});
}

/* In a Python job, a library's threads look after the library. */
static bool is_housekeeping(const struct job_thread *thread)
{
    return thread->process->main->has_python && !thread->has_own_python &&
           !thread_is_timer(thread) &&
           (!thread->has_python || (thread->kind == WAIT_FUTEX && thread->wait->timed));
}

void add_process(const struct search *search, const struct job_process *process,
                 enum strength strength)
{
    if (search_is_spent(search))
        return;
    if (!process->main) {
        VEC_PUSH(&search->found->list, (struct releaser){process, NULL, strength});
        return;
    }
    add_thread(search, process->main, strength);
    VEC_FOREACH(thread, &process->threads)
        if (!thread_is_main(thread))
            add_thread(search, thread,
                       is_housekeeping(thread) ? LINK_UNLIKELY : MIN(strength, LINK_POSSIBLE));
}

void add_children(const struct search *search, enum strength strength)
{
    FOREACH_CHILD(child, search->waiter->process)
        add_process(search, child, strength);
}

void add_members(const struct search *search, enum strength strength)
{
    VEC_FOREACH(process, &search->graph->processes)
        if (process->scanned->is_member && process != search->waiter->process)
            add_process(search, process, strength);
}

/* An executor's thread answers only through a future of its own process. */
static bool can_answer(const struct job_thread *worker, const struct job_thread *waiter)
{
    return !thread_has_role(waiter, ROLE_RESULT) || !thread_has_role(worker, ROLE_EXECUTOR) ||
           (worker->process == waiter->process && !thread_has_role(waiter, ROLE_TASK));
}

void add_pool_workers(const struct search *search)
{
    const struct job_thread *waiter = search->waiter;
    VEC_FOREACH(process, &search->graph->processes) {
        if (!process_descends(process, waiter->process))
            continue;
        if (!process->main)
            VEC_PUSH(&search->found->list,
                     (struct releaser){process, NULL, LINK_SURE, .must_be_read = true});
        VEC_FOREACH(thread, &process->threads)
            if ((thread_has_role(thread, ROLE_WORKER) && can_answer(thread, waiter)) ||
                (thread_has_role(thread, ROLE_PROGRAM) && thread_is_main(thread)))
                add_thread(search, thread, LINK_SURE);
    }
}

void add_listeners(const struct search *search)
{
    VEC_FOREACH(thread, &search->waiter->process->threads)
        if (thread_is_listening(thread))
            add_thread(search, thread, LINK_SURE);
}

bool has_active_releaser(const struct search *search)
{
    VEC_FOREACH(releaser, &search->found->list)
        if (releaser->strength == LINK_SURE &&
            !(releaser->thread && thread_is_idle_worker(releaser->thread)))
            return true;
    return false;
}

enum until search_sleep(const struct search *search)
{
    const struct job_thread *waiter = search->waiter;
    if (waiter->thread->motion == MOTION_BLOCKED)
        return waiter->wait->sleep_ms > LONGEST_TIMER_MS ? UNTIL_SIGNAL : UNTIL_TIMER;
    /* One that only ticks may be keeping a server or a supervisor alive, unless it is at a task. */
    const bool only_ticks = !waiter->evidence->is_retrying &&
                            !thread_has_role(waiter, ROLE_SUSPICIOUS) &&
                            !thread_has_role(waiter, ROLE_WORKER);
    if (only_ticks)
        add_listeners(search);
    add_children(search, only_ticks ? LINK_SURE : LINK_LIKELY);
    add_process(search, waiter->process, LINK_POSSIBLE);
    add_members(search, LINK_LIKELY);
    return UNTIL_FOUND;
}
