/* Waits in a collective, or for a GPU that may have one to finish: who can end them, and why they
 * do not. */
#include "base/alloc.h"
#include "diagnose/fingerprint.h"
#include "diagnose/hang/finding.h"
#include "diagnose/hang/releaser_list.h"
#include "diagnose/ranks/lines.h"

#define POINT_TO_POINT "*[Ss]end*|*[Rr]ecv*|*[Pp]robe|MPI_Wait*|MPI_Win_*lock*|MPI_Win_flush*"

static const struct job_thread *thread_of(const struct graph *graph, const struct rank *rank)
{
    const struct job_process *process = graph_find_process(graph, rank->pid);
    const struct thread *thread = rank_thread(rank);
    return process_find_job_thread(process, thread ? thread->tid : 0) ?: process->main;
}

/* With no rank in its environment, only its threads show that a process is one. */
static bool may_be_rank(const struct job_process *process, const struct job_process *own)
{
    if (!process->scanned->is_member || process->scanned->is_foreign)
        return false;
    const bool is_told_rank = own->scanned->is_rank &&
                              !string_equals(own->report->identity.rank_variable, RANK_FROM_GROUP);
    return process->scanned->is_rank || process == own->parent ||
           (!is_told_rank && (process->parent == own->parent || process->parent == own));
}

enum until search_ranks(const struct search *search)
{
    const struct job_process *own = search->waiter->process;
    const struct rank *waiter = &own->rank;
    VEC_FOREACH(process, &search->graph->processes)
        if (!process->report && may_be_rank(process, own))
            VEC_PUSH(&search->found->list,
                     (struct releaser){process, NULL, LINK_SURE, !process->scanned->is_rank});
    AUTO(ranks_clear) struct ranks ranks = graph_ranks(search->graph, search->waiter);
    const bool only_absent = waiter->awaits_absent && !waiter->awaits_dispute;
    bool has_other_call = false;
    VEC_FOREACH(each, &ranks.list) {
        has_other_call |= !string_same(rank_call(*each), rank_call(waiter));
        if (!waiter->awaited.group ? *each != waiter || own->is_fellow
            : only_absent          ? rank_holds_up(*each, waiter)
                                   : rank_group_at(*each, waiter->awaited) != NULL)
            add_thread(search, thread_of(search->graph, *each), LINK_SURE);
    }
    /* The stages of a pipeline are in different calls, and all may wait for another host. */
    const bool is_held_here =
        waiter->awaited.group
            ? waiter->awaits_absent || waiter->awaits_dispute
            : has_other_call && thread_waits_for_ranks(search->waiter) &&
                  (ranks_are_all(&ranks) || !string_matches(rank_call(waiter), POINT_TO_POINT));
    return is_held_here ? UNTIL_RELEASED : UNTIL_ANSWERED;
}

/* Adds what an absent rank does instead. Returns the thread that it waits for, or NULL. */
static const struct job_thread *tell_instead(struct text *why, const struct chain *chain,
                                             const struct job_thread *absent)
{
    const struct link *end = absent->process->rank.is_suspect ? chain->end : NULL;
    VEC_FOREACH(link, &chain->links)
        end = end ?: link->thread == absent ? link : NULL;
    if (!end)
        return NULL;
    text_add(why, end->thread == absent ? ": it" : ": it waits for ");
    if (end->thread != absent) {
        tell_who(why, end->thread, end->thread->process != absent->process);
        text_add(why, ", which");
    }
    tell_doing(why, end);
    if (link_has_dropped_step(end)) {
        text_add(why, ", since it ");
        tell_logged(why, &end->thread->is.process->logged_exception);
    }
    return end->thread == absent ? NULL : end->thread;
}

struct finding find_stuck_ranks(const struct question *question)
{
    const struct graph *graph = question->graph;
    const struct link *link = question->link;
    if (link->from
            ? !thread_waits_for_ranks(link->thread) || thread_waits_for_ranks(link->from->thread)
            : !link->thread->process->is_rank)
        return (struct finding){0};
    AUTO(ranks_clear) struct ranks ranks = graph_ranks(graph, link->thread);
    const struct job_process *suspect = question->chain->end->thread->process;
    while (suspect && !suspect->is_fellow)
        suspect = suspect->parent;
    VEC_FOREACH(rank, &ranks.list)
        (*rank)->is_suspect = suspect && *rank == &suspect->rank;
    AUTO(rank_verdict_clear)
    struct rank_verdict verdict =
        ranks_judge(&ranks, &link->thread->process->rank, question->chain->kind == CHAIN_COMPLETE);
    if (!verdict.cause)
        return (struct finding){0};

    const struct job_thread *odd = thread_of(graph, verdict.rank);
    struct text why = {0};
    text_add(&why, verdict.why);
    const struct job_thread *behind =
        verdict.is_absent ? tell_instead(&why, question->chain, odd) : NULL;
    /* That it cannot exit matters less than that it should not have. */
    struct finding finding = finding_new(
        verdict.is_absent && verdict.rank->place->is_leaving ? WEIGHT_HISTORY : WEIGHT_PEERS,
        verdict.cause, odd, text_take(&why), verdict.next);
    finding_blame(&finding, behind);
    uint64_t stacks = 0;
    VEC_FOREACH(rank, &ranks.list) {
        const struct stack stack = rank_stack(*rank);
        stacks += fingerprint_hash_stack(&stack);
        finding_blame(&finding, thread_of(graph, *rank));
    }
    finding.look = ranks_look_line(&ranks.list, verdict.rank, behind ? behind->is.stack : NULL);
    finding.others = ranks_others_line(&ranks.list, verdict.rank);
    finding.fingerprint = fingerprint_from(finding.cause, stacks);
    return finding;
}
