/* Waits that can never end: a circle of them, or a lock whose owner is no more. */
#include "base/alloc.h"
#include "diagnose/hang_rules.h"
#include "diagnose/wait_graph.h"

#define STEPS_TO_TELL 6

static void tell_who(struct text *why, const struct actor *actor, bool spans_processes)
{
    const struct process *process = actor->is.process;
    if (spans_processes && actor_is_main(actor))
        text_format(why, "pid %u (%s)", process->pid, process->comm);
    else if (spans_processes)
        text_format(why, "thread %u of pid %u", actor->thread->tid, process->pid);
    else
        text_format(why, "thread %u", actor->thread->tid);
}

/* Ends where the name of the thread that it waits for belongs. */
static void tell_wait(struct text *why, const struct wait *wait)
{
    AUTO_FREE char *lock = lock_label(wait);
    if (wait->kind == WAIT_JOIN)
        text_add(why, " joins ");
    else if (wait->kind == WAIT_CHILD)
        text_add(why, " waits for its child ");
    else if (wait->kind == WAIT_PIPE_READ)
        text_add(why, " reads an empty pipe that is written by ");
    else if (wait->kind == WAIT_PIPE_WRITE)
        text_add(why, " writes to a full pipe that is read by ");
    else
        text_format(why, " wants %s held by ", lock);
}

static char *tell_cycle(const struct deadlock *deadlock)
{
    const struct actor *const *cycle = deadlock->cycle.items;
    const size_t length = deadlock->cycle.count;
    bool spans_processes = false;
    for (size_t i = 0; i < length; i++)
        spans_processes |= cycle[i]->is.process != cycle[0]->is.process;

    struct text why = {0};
    text_add(&why, "deadlock: ");
    tell_who(&why, cycle[0], spans_processes);
    for (size_t i = 0; i < MIN(length, STEPS_TO_TELL); i++) {
        text_add(&why, i ? ", which" : "");
        tell_wait(&why, cycle[i]->wait);
        if (length == 1)
            text_add(&why, "itself");
        else
            tell_who(&why, cycle[(i + 1) % length], spans_processes);
    }
    if (length > STEPS_TO_TELL)
        text_format(&why, ", and so on around %zu threads", length);
    return text_take(&why);
}

bool find_cycle(const struct scene *scene)
{
    struct deadlock deadlock = {0};
    wait_graph_find(scene, &deadlock);
    if (!deadlock.cycle.count)
        return false;
    bool has_pipe = false, has_lock = false;
    VEC_FOREACH(actor, &deadlock.cycle) {
        const enum wait_kind kind = (*actor)->wait->kind;
        const bool is_pipe = kind == WAIT_PIPE_READ || kind == WAIT_PIPE_WRITE;
        has_pipe |= is_pipe;
        has_lock |= !is_pipe && kind != WAIT_JOIN && kind != WAIT_CHILD;
        verdict_blame(scene->incident, &(*actor)->is);
    }
    AUTO_FREE char *next = string_format(
        "%s%s",
        deadlock.is_certain ? "it will not recover: restart the job."
                            : "restart the job, unless a timeout or another thread ends it.",
        has_pipe ? " Read a child's pipes while waiting for it, as communicate() does." : "");
    verdict_set(scene->incident, deadlock.is_certain ? CONFIDENCE_CERTAIN : CONFIDENCE_LIKELY,
                has_pipe   ? "pipe-cycle"
                : has_lock ? "lock-cycle"
                           : "join-cycle",
                tell_cycle(&deadlock), next);
    VEC_FREE(&deadlock.cycle);
    return true;
}

static bool is_owner_left_behind(const struct actor *waiter)
{
    const struct process *process = waiter->is.process;
    const struct party *parent = waiter->party->parent;
    if (parent && !waiter->wait->shared)
        VEC_FOREACH(thread, &parent->process->threads)
            if ((thread->own_tid ?: thread->tid) == waiter->wait->holder_own_id)
                return true;
    /* A thread that is older than the process was never one of its own. */
    const struct thread *main = process_find_thread(process, process->pid);
    return !waiter->wait->shared && main &&
           waiter->wait->holder_own_id < (main->own_tid ?: main->tid);
}

/* The thread that called fork has a new id in the child, and may yet unlock what it held. */
static bool is_orphaned(const struct actor *waiter)
{
    const struct actor *main = waiter->party->main;
    if (!waiter->wait->holder_is_gone || waiter->is_known || waiter->wait->timed ||
        !suspect_has_waited(&waiter->is, 0))
        return false;
    return !is_owner_left_behind(waiter) || !main ||
           (main->thread->motion == MOTION_BLOCKED && !main->wait->timed);
}

/* One waiter stands for all that queue behind it, now or later. */
static bool is_first_for_its_lock(const struct actor *waiter)
{
    VEC_FOREACH(other, &waiter->party->actors)
        if (other->wait->address == waiter->wait->address &&
            (other->is_known || (other < waiter && is_orphaned(other))))
            return false;
    return true;
}

bool find_dead_owner(const struct scene *scene)
{
    const struct actor *first = NULL;
    VEC_FOREACH(actor, &scene->actors) {
        if (is_orphaned(actor) && is_first_for_its_lock(actor)) {
            first = first ?: actor;
            verdict_blame(scene->incident, &actor->is);
        }
    }
    if (!first)
        return false;
    const bool is_fork = is_owner_left_behind(first);
    AUTO_FREE char *lock = lock_label(first->wait);
    verdict_set(
        scene->incident, CONFIDENCE_CERTAIN, is_fork ? "fork-lock" : "dead-owner",
        string_format("deadlock: thread %u wants %s, whose owner, thread %u, %s",
                      first->thread->tid, lock, first->wait->holder_own_id,
                      is_fork ? "was left behind by fork" : "is dead: it exited without unlocking"),
        is_fork
            ? "it will not recover: restart the job, and start workers with spawn or forkserver."
            : "it will not recover: restart the job.");
    return true;
}
