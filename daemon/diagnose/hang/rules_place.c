/* Places where no healthy thread stays for long. */
#include "base/alloc.h"
#include "diagnose/frames.h"
#include "diagnose/hang/finding.h"

static struct finding tell_disk_wait(const struct job_thread *thread)
{
    const struct wait *wait = thread->wait;
    struct text why = {0};
    text_format(&why, "thread %u is stuck in the kernel%s, in %s", thread->thread->tid,
                thread->thread->state == THREAD_DISK ? " (state D)" : "",
                string_or(wait->syscall, "a page fault"));
    if (wait->name)
        text_format(&why, "%s on %s", wait->syscall ? "" : ", probably", wait->name);
    if (wait->file_system)
        text_format(&why, " (%s)", wait->file_system);
    return finding_new(WEIGHT_FAULT, "disk-wait", thread, text_take(&why),
                       "check that file system or device, and dmesg: the fault is probably not "
                       "the job's, and a kill may not end it.");
}

struct finding find_fault(const struct question *question)
{
    const struct job_thread *thread = question->link->thread;
    const char *stop = thread->process->scanned->terminal_stop;
    if (stop)
        return finding_new(WEIGHT_FAULT, "terminal-stop", thread,
                           string_format("pid %u (%s) was stopped by %s: it or its process group "
                                         "used the terminal from the background",
                                         thread->is.process->pid,
                                         string_or(thread->is.process->comm, "?"), stop),
                           "bring the job to the foreground with fg. Start it with < /dev/null, "
                           "and ffmpeg with -nostdin.");
    if (thread_waits_for_storage(thread))
        return tell_disk_wait(thread);
    if (!thread->thread->is_in_handler)
        return (struct finding){0};
    struct finding finding = finding_new(
        WEIGHT_FAULT, "crash-handler", NULL,
        string_format("thread %u took %s, and its crash handler is stuck", thread->thread->tid,
                      string_or(thread->thread->caught_signal, "a fault")),
        "the job has crashed but cannot die: kill it. The frames under the signal frame show the "
        "crash.");
    finding_blame_holders(&finding, thread);
    return finding;
}

struct finding find_bad_place(const struct question *question)
{
    const struct job_thread *thread = question->link->thread;
    const struct frame *initializer = stack_initializer(&thread->stack);
    const struct stack_pattern *pattern =
        thread->matches[ROLE_SHUTDOWN].pattern ?: thread->matches[ROLE_NEVER_IDLE].pattern;
    /* If something further down could act, that is the better thing to tell. */
    if (!(initializer || pattern) || !thread->wait->address ||
        question->chain->end->until != UNTIL_RELEASED)
        return (struct finding){0};
    struct finding finding =
        initializer
            ? finding_new(
                  WEIGHT_PLACE, "constructor-stuck", NULL,
                  string_format("thread %u is blocked in a constructor (static initializer) of %s",
                                thread->thread->tid, path_base_name(initializer->module)),
                  "restart the job: no other library can load meanwhile. A constructor must not "
                  "wait for other threads.")
            : finding_new(WEIGHT_PLACE, pattern->name, NULL,
                          string_copy(pattern->why)
                              ?: string_format("thread %u is blocked where no healthy thread stays",
                                               thread->thread->tid),
                          string_or(pattern->next, "restart the job."));
    finding_blame_holders(&finding, thread);
    VEC_FOREACH(link, &question->chain->links)
        if (link->from == question->link && link->strength == LINK_SURE)
            finding_blame(&finding, link->thread);
    return finding;
}

struct finding find_blocked_loop(const struct question *question)
{
    const struct job_thread *thread = question->link->thread;
    if (!thread_calls_own_loop(thread))
        return (struct finding){0};
    struct text why = {0};
    tell_who(&why, thread, false);
    text_format(&why,
                " has called its own server at %s, and blocks the event loop that must answer",
                string_or(thread->evidence->channels.items->name, "a socket"));
    return finding_new(
        WEIGHT_PLACE, "loop-blocked", thread, text_take(&why),
        "restart the server. Call the other handler directly, await an async client, "
        "or use asyncio.to_thread().");
}

struct finding find_blocked_gil_holder(const struct question *question)
{
    const struct job_thread *holder = question->link->thread;
    if (!holder->thread->holds_gil || !holder->wait->address ||
        question->link->until != UNTIL_RELEASED)
        return (struct finding){0};
    VEC_FOREACH(waiter, &holder->process->threads) {
        if (waiter->kind != WAIT_GIL || waiter->holder != holder)
            continue;
        struct finding finding = finding_new(
            WEIGHT_PLACE, "gil-held", NULL,
            string_format(
                "thread %u blocks in native code while it holds the GIL, which thread %u wants",
                holder->thread->tid, waiter->thread->tid),
            "restart the job; that code must release the GIL before it waits.");
        finding_blame_holders(&finding, holder);
        finding_blame(&finding, waiter);
        return finding;
    }
    return (struct finding){0};
}
