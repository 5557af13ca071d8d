/* With no cause known: who waits, for what, and what the end of the chain is doing. */
#include "base/alloc.h"
#include "diagnose/fingerprint.h"
#include "diagnose/frames.h"
#include "diagnose/hang/finding.h"
#include "diagnose/look_line.h"

#define NEXT_IF_STUCK "if the job's output has stopped too, restart it."
#define PATH_SHOWN 8

struct symptom {
    const char *cause, *next;
};

static bool writes_to_pipe(const struct job_thread *thread)
{
    VEC_FOREACH(channel, &thread->evidence->channels)
        if (channel->kind == CHANNEL_PIPE && channel->writes)
            return true;
    return false;
}

/* A thread on the chain that wants a lock which the end of the chain holds, or NULL. */
static const struct job_thread *find_locked_out(const struct chain *chain)
{
    VEC_FOREACH(link, &chain->links)
        if (link->thread->holder == chain->end->thread && thread_wants_lock(link->thread))
            return link->thread;
    return NULL;
}

static struct symptom symptom_of(const struct chain *chain)
{
    const struct link *end = chain->end;
    const struct job_thread *thread = end->thread, *waiter = end->from ? end->from->thread : NULL;
    if (end->until == UNTIL_COMPUTED)
        return (struct symptom){"spin", NEXT_IF_STUCK};
    if (end->until == UNTIL_FOUND)
        return (struct symptom){"poll-loop", "see what it keeps looking for; " NEXT_IF_STUCK};
    if (thread->kind == WAIT_SOCKET || thread_has_channel(thread, CHANNEL_CLIENT))
        return (struct symptom){"socket-wait",
                                "check that peer and the network; give the call a timeout."};
    if (writes_to_pipe(thread))
        return (struct symptom){"pipe-full",
                                "see what the process at the pipe's other end is doing."};
    if (thread->kind == WAIT_FILE_LOCK || (waiter && waiter->kind == WAIT_FILE_LOCK))
        return (struct symptom){"file-lock",
                                "see what the holder is doing; lslocks lists them all."};
    if (find_locked_out(chain) ||
        (waiter && thread_wants_lock(waiter) && !thread_wants_lock(thread)))
        return (struct symptom){
            "lock-held", "restart the job; that code must not wait while it holds the lock."};
    if (thread_wants_lock(thread))
        return (struct symptom){
            "lock-wait",
            thread->wait->shared
                ? "see which process holds it; one that was killed never lets go."
                : "look for a path that does not release it, and check the order of the locks."};
    if (thread_has_role(thread, ROLE_RESULT))
        return (struct symptom){
            "result-wait",
            string_equals(thread->evidence->object, "Queue.join")
                ? "look for an item that was taken with no task_done()."
                : "look for a task that was lost, or that waits on its own pool or event loop."};
    if (thread->kind == WAIT_FUTEX && !thread_waits_in_python(thread))
        return (struct symptom){"native-wait", NEXT_IF_STUCK};
    return (struct symptom){"no-progress",
                            "find out what should have ended that wait, and restart the job."};
}

static void tell_chain(struct text *why, const struct chain *chain)
{
    const struct link *first = chain->links.items, *end = chain->end;
    const bool spans_processes = first->thread->process != end->thread->process;
    tell_who(why, first->thread, spans_processes);
    tell_doing(why, first);
    if (end == first)
        return;
    text_add(why,
             end->from->thread->holder && thread_wants_lock(end->from->thread) && end->from == first
                 ? " held by "
             : end->strength == LINK_SURE ? "; that depends on "
                                          : "; that may depend on ");
    tell_who(why, end->thread, spans_processes);
    text_add(why, ", which");
    tell_doing(why, end);
}

static void tell_prospects(struct text *why, const struct question *question)
{
    const struct job_thread *thread = question->link->thread;
    size_t idle_workers = 0;
    VEC_FOREACH(link, &question->chain->links)
        idle_workers += link->from == question->link && link->strength == LINK_SURE &&
                        thread_is_idle_worker(link->thread);
    if (question->link->until != UNTIL_RELEASED)
        return;
    const struct job_thread *locked_out = find_locked_out(question->chain);
    if (locked_out && (!question->link->from || locked_out != question->link->from->thread)) {
        AUTO_FREE char *lock = lock_label(locked_out);
        text_format(why, "; it holds %s, which thread %u wants", lock, locked_out->thread->tid);
    } else if (thread_blocks_its_loop(thread) && thread_has_role(thread, ROLE_RESULT)) {
        text_add(why, "; it blocks the event loop that it runs in");
    } else if (thread_has_role(thread, ROLE_WORKER) && thread_has_role(thread, ROLE_RESULT)) {
        text_add(why, "; so does every busy thread of its pool");
    } else if (idle_workers) {
        text_format(why, "; its %zu worker%s idle", idle_workers,
                    idle_workers == 1 ? " is" : "s are");
    } else {
        text_add(why, question->chain->kind == CHAIN_COMPLETE
                          ? "; nothing is left that could end the wait"
                          : "; nothing that could end the wait is making progress");
    }
    const struct loss *loss = graph_find_loss(question->graph, thread, true);
    if (loss) {
        text_add(why, ", and ");
        tell_loss(why, loss);
    }
}

struct finding find_symptom(const struct question *question)
{
    const struct link *end = question->link;
    const struct pattern_match *matches = end->thread->matches;
    const struct pattern_match *listed =
        matches[ROLE_GPU].pattern ? &matches[ROLE_GPU] : &matches[ROLE_SUSPICIOUS];
    struct symptom symptom = symptom_of(question->chain);
    if (listed->pattern)
        symptom = (struct symptom){listed->pattern->role == ROLE_DEVICE ? "gpu-wait"
                                                                        : listed->pattern->name,
                                   string_or(listed->pattern->next, NEXT_IF_STUCK)};
    struct text why = {0};
    if (listed->pattern && listed->pattern->why) {
        text_add(&why, listed->pattern->why);
    } else {
        tell_chain(&why, question->chain);
        tell_prospects(&why, question);
    }
    struct finding finding =
        finding_new(WEIGHT_SYMPTOM, symptom.cause, end->thread, text_take(&why), symptom.next);
    finding_blame(&finding, question->chain->links.items->thread);
    AUTO(ranks_clear) struct ranks ranks = graph_ranks(question->graph, end->thread);
    if (matches[ROLE_GPU].pattern && !ranks_are_all(&ranks))
        string_replace(&finding.next, ranks_advise_asking_nodes(&ranks));
    finding_blame(&finding, find_locked_out(question->chain));
    for (const struct link *link = end; link && finding.culprits.count < PATH_SHOWN;
         link = link->from)
        finding_blame(&finding, link->thread);
    if (matches[ROLE_GPU].pattern && end->thread->has_python) {
        const struct stack stack = stack_from(end->thread->is.stack, listed->frame);
        finding.look = stack_look_from_script(&stack);
    }
    /* Where a thread is inside such a call differs from one look to the next. */
    const struct frame *steady = listed->frame
                                     ?: end->until >= UNTIL_FOUND
                                        ? stack_innermost_python(&end->thread->stack, true)
                                        : NULL;
    if (steady) {
        const struct stack stack = stack_from(end->thread->is.stack, steady);
        finding.fingerprint = fingerprint_from(symptom.cause, fingerprint_hash_stack(&stack));
    }
    return finding;
}
