/* Waits that end in a circle, or at a lock whose owner is no more. */
#include "base/alloc.h"
#include "diagnose/hang/finding.h"

#define STEPS_TO_TELL 6

/* To the kernel, Python's join is a futex like any other. */
static enum wait_kind kind_in_cycle(const struct job_thread *thread)
{
    return thread->kind == WAIT_FUTEX && !thread_wants_lock(thread) ? WAIT_JOIN : thread->kind;
}

static void tell_member(struct text *why, const struct job_thread *thread, bool spans_processes)
{
    if (spans_processes)
        tell_who(why, thread, true);
    else
        text_format(why, "thread %u", thread->thread->tid);
}

/* Ends where the name of the thread that it waits for belongs. */
static void tell_wait(struct text *why, const struct job_thread *thread)
{
    const enum wait_kind kind = kind_in_cycle(thread);
    AUTO_FREE char *lock = lock_label(thread);
    if (kind == WAIT_JOIN)
        text_add(why, " joins ");
    else if (kind == WAIT_CHILD)
        text_add(why, " waits for its child ");
    else if (kind == WAIT_PIPE_READ)
        text_add(why, " reads an empty pipe that is written by ");
    else if (kind == WAIT_PIPE_WRITE)
        text_add(why, " writes to a full pipe that is read by ");
    else
        text_format(why, " wants %s held by ", lock);
}

static char *tell_cycle(const thread_list *list)
{
    const struct job_thread *const *cycle = list->items;
    const size_t length = list->count, steps = MIN(length, STEPS_TO_TELL);
    bool spans_processes = false;
    for (size_t i = 0; i < length; i++)
        spans_processes |= cycle[i]->process != cycle[0]->process;

    struct text why = {0};
    text_add(&why, "deadlock: ");
    tell_member(&why, cycle[0], spans_processes);
    for (size_t i = 0; i < steps; i++) {
        const struct job_thread *next = cycle[(i + 1) % length];
        /* A child, a pipe or a file lock belongs to a whole process. */
        const bool is_whole = spans_processes && !cycle[i]->holder && !thread_is_main(next);
        tell_wait(&why, cycle[i]);
        if (length == 1)
            text_add(&why, "itself");
        else
            tell_member(&why, is_whole ? next->process->main : next, spans_processes);
        if (i + 1 < steps && is_whole)
            text_format(&why, ", whose thread %u", next->thread->tid);
        else if (i + 1 < steps)
            text_add(&why, ", which");
    }
    if (length > steps)
        text_format(&why, ", and so on around %zu threads", length);
    return text_take(&why);
}

static size_t count_waits(const thread_list *cycle, enum wait_kind kind)
{
    size_t count = 0;
    VEC_FOREACH(thread, cycle)
        count += kind_in_cycle(*thread) == kind;
    return count;
}

static const char *pipe_advice(const thread_list *cycle)
{
    if (count_waits(cycle, WAIT_PIPE_WRITE))
        return " Keep reading a child's pipes and queues while waiting for it, as communicate() "
               "does.";
    if (count_waits(cycle, WAIT_PIPE_READ))
        return " Close the pipe ends that a fork inherits, and flush before waiting for an answer.";
    return NULL;
}

static const char *cause_of(const thread_list *cycle)
{
    if (pipe_advice(cycle))
        return "pipe-cycle";
    const size_t joins = count_waits(cycle, WAIT_JOIN) + count_waits(cycle, WAIT_CHILD);
    return joins == cycle->count ? "join-cycle" : "lock-cycle";
}

struct finding find_cycle(const struct question *question)
{
    const struct job_thread *thread = question->link->thread;
    thread_list cycle = {0};
    /* The link before has the same answer. */
    if (!question->link->from || !waits_for_someone(question->link->from->thread))
        deadlock_find_cycle(question->graph, thread, &cycle);
    bool is_explained = !cycle.count;
    VEC_FOREACH(member, &cycle)
        is_explained |=
            (*member)->kind == WAIT_PIPE_READ && graph_find_loss(question->graph, *member, false);
    if (is_explained) {
        VEC_FREE(&cycle);
        return (struct finding){0};
    }
    AUTO_FREE char *next = string_format(
        "%s%s",
        question->is_proved ? "it will not recover: restart the job."
                            : "restart the job, unless a timeout or another thread ends it.",
        string_or(pipe_advice(&cycle), ""));
    struct finding finding =
        finding_new(WEIGHT_CYCLE, cause_of(&cycle), NULL, tell_cycle(&cycle), next);
    finding.cause_as_note = "possible-cycle";
    finding.culprits = cycle;
    return finding;
}

/* A thread that is older than the process was never one of its own. */
static bool is_owner_left_behind(const struct job_thread *waiter)
{
    const struct thread *main = waiter->process->main->thread;
    const struct job_process *parent = waiter->process->parent;
    if (parent && !waiter->wait->shared)
        VEC_FOREACH(thread, &parent->threads)
            if ((thread->thread->own_tid ?: thread->thread->tid) == waiter->wait->holder_own_id)
                return true;
    return !waiter->wait->shared && waiter->wait->holder_own_id < (main->own_tid ?: main->tid);
}

/* A shared lock may lie at another address in each process, so its owner stands for it. */
static bool want_same_lock(const struct job_thread *a, const struct job_thread *b)
{
    return b->wait->holder_is_gone &&
           (a->wait->shared ? b->wait->shared && a->wait->holder_own_id == b->wait->holder_own_id
                            : a->process == b->process && a->wait->address == b->wait->address);
}

struct finding find_dead_owner(const struct question *question)
{
    const struct job_thread *waiter = question->link->thread;
    if (!waiter->wait->holder_is_gone)
        return (struct finding){0};
    /* One waiter stands for all that queue behind it, now or later. */
    const struct job_thread *first = NULL;
    VEC_FOREACH(other, &question->graph->threads)
        if (want_same_lock(waiter, other) && (!first || other->is_known))
            first = other;
    first = first ?: waiter;
    const bool is_fork = is_owner_left_behind(first);
    AUTO_FREE char *lock = lock_label(first);
    AUTO_FREE char *next =
        string_format("%s%s",
                      question->is_proved ? "it will not recover: restart the job"
                                          : "unless another thread unlocks it, restart the job",
                      is_fork ? ", and start workers with spawn or forkserver." : ".");
    return finding_new(
        WEIGHT_CYCLE, is_fork ? "fork-lock" : "dead-owner", first,
        string_format("deadlock: thread %u wants %s, whose owner, thread %u, %s",
                      first->thread->tid, lock, first->wait->holder_own_id,
                      is_fork ? "was left behind by fork" : "is dead: it exited without unlocking"),
        next);
}
