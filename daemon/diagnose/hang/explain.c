/* How a verdict was reached, link by link. */
#include "base/alloc.h"
#include "base/duration.h"
#include "diagnose/hang/policy.h"
#include "diagnose/look_line.h"

#define LINKS_SHOWN 24
#define MAX_LINES 1000

static const char *const strengths[] = {"unlikely", "possibly", "likely", "surely"};
static const char *const kinds[] = {"complete", "open", "unclear", "at rest"};
static const char *const untils[] = {[UNTIL_RELEASED] =
                                         "something that mlmon cannot see could end the wait too",
                                     [UNTIL_ANSWERED] = "an answer is owed from outside",
                                     [UNTIL_UNKNOWN] = "mlmon cannot tell what would end the wait",
                                     [UNTIL_FOUND] = "it may yet find what it looks for",
                                     [UNTIL_COMPUTED] = "it may yet finish",
                                     [UNTIL_TIMER] = "a timer ends the wait",
                                     [UNTIL_NEEDED] = "nothing need ever come",
                                     [UNTIL_SIGNAL] = "nothing was ever meant to end this wait"};

static char *age_text(uint64_t age_ms)
{
    return age_ms >= NEVER_MS ? string_copy("none seen")
                              : string_format("%s ago", duration_format(age_ms * MILLISECOND).text);
}

static void add_link(string_list *lines, const struct graph *graph, const struct link *link)
{
    const struct releasers *own = releasers_of(graph, link->thread);
    const int indent = 2 * (int)link->depth;
    AUTO_FREE char *place = stack_look(link->thread->is.stack), *age = age_text(link->age_ms);
    struct text line = {0};
    if (link->from)
        text_format(&line, "%*s%s: ", indent, "",
                    link->is_nearby ? "nearby" : strengths[link->strength]);
    tell_who(&line, link->thread, true);
    if (link->age_ms < graph->seen->hang_after_ms / 2 && link->until <= UNTIL_COMPUTED)
        text_add(&line, " is working");
    else
        tell_doing(&line, link);
    VEC_PUSH(lines, text_take(&line));
    VEC_PUSH(lines,
             string_format("%*s  | at %s", indent, "", string_or(place, "an unknown place")));
    VEC_PUSH(lines, string_format(
                        "%*s  | evidence: %s; %s. Progress: %s.", indent, "", own->evidence,
                        link->until == UNTIL_SIGNAL ? untils[UNTIL_SIGNAL]
                        : link->until != own->until ? "that is no excuse to those who wait for it"
                        : own->is_complete          ? "nothing else could end the wait"
                                                    : untils[own->until],
                        age));
}

/* The chain has the surest links first, so those that are shown have their `from` among them. */
static void add_tree(string_list *lines, const struct graph *graph, const struct chain *chain,
                     const struct link *root)
{
    add_link(lines, graph, root);
    VEC_FOREACH(link, &chain->links)
        if (link->from == root && link->strength > LINK_UNLIKELY &&
            (link < chain->links.items + LINKS_SHOWN || link == chain->end))
            add_tree(lines, graph, chain, link);
}

static void add_result(string_list *lines, const struct finding *finding,
                       const struct decision *decision, uint64_t age_ms)
{
    if (finding)
        VEC_PUSH(lines, string_format("Cause:   %s: %s", finding->cause, finding->why));
    VEC_PUSH(lines, string_format("Policy:  %s", decision->row));
    const uint64_t left_ms = decision->after_ms - MIN(decision->after_ms, age_ms);
    VEC_PUSH(lines,
             !decision->priority
                 ? string_copy("Result:  nothing to report")
                 : string_format("Result:  %s%s%s", decision->confidence ? "an alarm" : "a note",
                                 left_ms ? ", if nothing changes for another " : "",
                                 left_ms ? duration_format(left_ms * MILLISECOND).text : ""));
}

void explain_chain(string_list *lines, const struct graph *graph, const struct chain *chain,
                   const struct finding *finding, const struct decision *decision)
{
    if (lines->count > MAX_LINES)
        return;
    VEC_PUSH(lines, string_copy(""));
    add_tree(lines, graph, chain, chain->links.items);
    if (chain->links.count > LINKS_SHOWN)
        VEC_PUSH(lines,
                 string_format("  and up to %zu more threads", chain->links.count - LINKS_SHOWN));
    AUTO_FREE char *age = age_text(chain->age_ms);
    const struct job_process *mover = graph_find_process(graph, chain->mover.pid);
    AUTO_FREE char *who = mover && !mover->scanned->is_foreign
                              ? string_format("pid %u", chain->mover.pid)
                              : string_copy("a process that is not read");
    VEC_PUSH(lines, string_format("Chain:   %s; its latest progress was %s, in %s",
                                  kinds[chain->kind], age, who));
    if (decision->timed)
        VEC_PUSH(lines,
                 string_format("Timeout: that of thread %u of pid %u", decision->timed->thread->tid,
                               decision->timed->is.process->pid));
    add_result(lines, finding, decision, chain->age_ms);
}

void explain_call(string_list *lines, const struct waiting_call *call,
                  const struct call_verdict *verdict, const struct decision *decision)
{
    if (lines->count > MAX_LINES)
        return;
    AUTO(task_chain_clear) struct task_chain chain = {0};
    if (call->task)
        task_chain_follow(call->task, false, &chain);
    VEC_PUSH(lines, string_copy(""));
    VEC_PUSH(lines, string_format("pid %u %s", call->thread->is.process->pid,
                                  call->is_request ? "has a request" : "waits"));
    for (size_t i = 0; i < MIN(chain.links.count, LINKS_SHOWN); i++) {
        const struct job_task *task = chain.links.items[i].task;
        AUTO_FREE char *place = task_place(task);
        struct text line = {0};
        text_format(&line, "  %sa task at %s", i ? "  then: " : "", place);
        tell_task_doing(&line, task);
        VEC_PUSH(lines, text_take(&line));
    }
    add_result(lines, verdict->finding.cause ? &verdict->finding : NULL, decision, verdict->age_ms);
}
