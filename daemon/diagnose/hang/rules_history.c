/* Waits that are explained by what happened before them. */
#include "base/alloc.h"
#include "diagnose/hang/finding.h"
#include "diagnose/hang/thresholds.h"

/* Whether the chain goes on from this link to a thread that is about the job's business. */
static bool goes_on(const struct question *question)
{
    VEC_FOREACH(link, &question->chain->links)
        if (link->from == question->link && link->strength == LINK_SURE &&
            !thread_is_idle_worker(link->thread))
            return true;
    return false;
}

/* A private futex can only be woken from within the process. */
struct finding find_fork_victim(const struct question *question)
{
    const struct job_thread *thread = question->link->thread;
    const struct process *process = thread->is.process;
    if (!process->threads_left_behind || !thread_is_main(thread) || thread->kind != WAIT_FUTEX ||
        thread->wait->shared || thread->holder || question->link->until != UNTIL_RELEASED ||
        thread_is_idle_worker(thread) || thread_is_in_collective(thread) ||
        thread_has_role(thread, ROLE_GPU) || goes_on(question) ||
        graph_find_loss(question->graph, thread, true) ||
        (thread_has_role(thread, ROLE_WAITING) && !thread_has_role(thread, ROLE_RESULT)))
        return (struct finding){0};
    const bool is_lock = thread_wants_lock(thread);
    return finding_new(
        WEIGHT_HISTORY, is_lock ? "fork-lock" : "fork-pool", thread,
        string_format("pid %u was forked from a parent with %u other thread%s, and waits for %s",
                      process->pid, process->threads_left_behind,
                      plural(process->threads_left_behind),
                      is_lock ? "a lock that no thread of its own is left to release"
                              : "a pool or a lock whose threads fork did not copy"),
        "restart the job, and start workers with spawn or forkserver, or before any thread.");
}

struct finding find_lost_worker(const struct question *question)
{
    const struct link *link = question->link, *end = question->chain->end;
    const struct job_thread *thread = link->thread;
    const struct loss *loss = graph_find_loss(question->graph, thread, false);
    const bool awaits_process = thread_has_role(thread, ROLE_RESULT) ||
                                thread->evidence->awaited_semaphore ||
                                thread->kind == WAIT_PIPE_READ || thread->kind == WAIT_PIPE_WRITE;
    /* Another worker that is at its task may be the one that is awaited. */
    if (!loss || !awaits_process || end->until != UNTIL_RELEASED ||
        (end != link && thread_has_role(end->thread, ROLE_WORKER)))
        return (struct finding){0};
    struct text why = {0};
    text_format(&why, "pid %u", thread->is.process->pid);
    tell_doing(&why, link);
    text_add(&why, ", but ");
    tell_loss(&why, loss);
    text_add(&why, " and no other is working");
    return finding_new(
        WEIGHT_HISTORY, loss->signal ? "worker-killed" : "worker-exited", thread, text_take(&why),
        loss->signal
            ? "that task is lost: restart the job, and see why the worker died in mlmon list."
            : "that task is lost: restart the job, and read the worker's error on the job's "
              "stderr.");
}

struct finding find_stall_after_fault(const struct question *question)
{
    const struct job_thread *thread = question->link->thread;
    const uint64_t waited_ms = thread->thread->motion_ms;
    if (!thread_wants_lock(thread))
        return (struct finding){0};
    VEC_FOREACH(faulted, &thread->process->threads) {
        const struct thread *other = faulted->thread;
        if (!other->caught_signal || other->caught_age_ms > waited_ms + SAME_MOMENT_MS ||
            other->caught_age_ms + SAME_MOMENT_MS < waited_ms)
            continue;
        struct finding finding = finding_new(
            WEIGHT_PLACE, "stall-after-fault", NULL,
            string_format(
                "thread %u has waited for a lock since a handler caught a %s in thread %u",
                thread->thread->tid, other->caught_signal, other->tid),
            "restart the job: the fault probably left that lock held.");
        finding_blame_holders(&finding, thread);
        finding_blame(&finding, faulted);
        return finding;
    }
    return (struct finding){0};
}
