#include "diagnose/hang/policy.h"

#include <syslog.h>

#include "diagnose/hang/thresholds.h"

/* Causes that show a fault whatever the job is, and whether or not its wait would time out. */
#define CAUSES_OF_A_LOST_JOB                                                                       \
    "disk-wait|terminal-stop|crash-handler|worker-killed|collective-mismatch"

const struct decision policy_of_proof = {"a cycle or a dead owner is proved", LOG_ERR,
                                         CONFIDENCE_CERTAIN};

const char *policy_stake(const struct graph *graph)
{
    VEC_FOREACH(process, &graph->processes)
        if (process->scanned->is_member && process->is_rank)
            return "it has ranks";
    return graph->seen->stake;
}

/* Whether the cause is more than a description of a long wait. */
static bool is_evident(const struct chain *chain, const struct finding *finding)
{
    if (string_matches(finding->cause, "rank-absent|rank-left"))
        return chain->end->until == UNTIL_RELEASED;
    VEC_FOREACH(culprit, &finding->culprits)
        if (finding->cause_as_note && (*culprit)->evidence->is_holder_inferred)
            return false;
    return string_matches(finding->cause, CAUSES_OF_A_LOST_JOB) ||
           (finding->weight > WEIGHT_PEERS && !string_equals(finding->cause, "worker-exited"));
}

/* When all ranks wait for other hosts, one node speaks for the job: that of rank 0. At the start it
 * may be that node which is missing, so the next speaks too. */
static bool is_for_other_node(const struct graph *graph, const struct chain *chain)
{
    VEC_FOREACH(link, &chain->links) {
        if (link->strength != LINK_SURE || link->until != UNTIL_ANSWERED ||
            !(thread_is_in_collective(link->thread) || thread_has_role(link->thread, ROLE_GPU)))
            continue;
        AUTO(ranks_clear) struct ranks local = graph_ranks(graph, link->thread);
        const uint32_t lowest = local.list.items[0]->number;
        return lowest != NO_RANK_NUMBER &&
               lowest > (thread_has_role(link->thread, ROLE_RENDEZVOUS) ? local.list.count : 0) &&
               !ranks_are_all(&local) && local.departed == NO_RANK_NUMBER;
    }
    return false;
}

static bool is_plain_service(const struct graph *graph, const struct job_thread *first)
{
    VEC_FOREACH(process, &graph->processes)
        if (process->is_rank || (process->report && process->report->identity.gpus.count))
            return false;
    return thread_has_role(first, ROLE_SERVICE) || !thread_is_main(first);
}

/* Ranks on other hosts may have work of their own. */
static uint64_t patience_with_gpu(const struct graph *graph, const struct chain *chain)
{
    const struct job_thread *end = chain->end->thread;
    const uint64_t step_ms = end->process->main->evidence->usual_step_ms;
    if (!thread_has_role(end, ROLE_GPU) || !step_ms)
        return UINT64_MAX;
    AUTO(ranks_clear) struct ranks local = graph_ranks(graph, end);
    return ranks_are_all(&local) ? MAX(graph->seen->hang_after_ms, STEPS_OF_A_STUCK_CALL * step_ms)
                                 : UINT64_MAX;
}

/* A healthy GPU job is in the same call at every look, too. */
static bool may_have_returned(const struct link *end)
{
    const struct job_thread *thread = end->thread;
    return thread_is_spinning(thread) && end->until == UNTIL_ANSWERED &&
           !thread->evidence->has_tripwire && !rank_has_work(&thread->process->rank);
}

static struct decision alarm_after(uint64_t after_ms, const char *row)
{
    return (struct decision){row, LOG_WARNING, CONFIDENCE_LIKELY, after_ms};
}

static struct decision note_after(uint64_t after_ms, const char *row)
{
    return (struct decision){row, LOG_NOTICE, CONFIDENCE_UNPROVED, after_ms};
}

/* The first row that applies. */
static struct decision look_up(const struct graph *graph, const struct chain *chain,
                               const struct finding *finding, bool is_foreground)
{
    const struct observation *seen = graph->seen;
    if (!finding)
        return (struct decision){chain->kind == CHAIN_AT_REST
                                     ? "the chain ends in a wait that need never end, or in a sleep"
                                     : "there is progress on the chain or in its surroundings"};
    const struct job_thread *first = chain->links.items->thread;
    const bool is_complete = chain->kind == CHAIN_COMPLETE, has_cause = is_evident(chain, finding);
    const bool is_lost = string_matches(finding->cause, CAUSES_OF_A_LOST_JOB);
    const uint64_t stall_after_ms = observation_stall_after(seen);
    const uint64_t after_ms =
        is_complete ? seen->hang_after_ms : MIN(stall_after_ms, patience_with_gpu(graph, chain));
    if (!is_foreground && finding->weight < WEIGHT_CYCLE &&
        !thread_has_role(first, ROLE_SUSPICIOUS) && !(has_cause && is_complete))
        return (struct decision){"a thread in the background may wait for as long as it likes"};
    if (chain->timed && !is_lost)
        return (struct decision){"the wait that holds all up is within its own first timeout",
                                 LOG_NOTICE, CONFIDENCE_UNPROVED, stall_after_ms, chain->timed};
    if (chain->kind == CHAIN_UNCLEAR)
        return note_after(stall_after_ms, "mlmon cannot tell a hang from a long piece of work");
    if (!has_cause && !seen->stall_after_ms)
        return note_after(after_ms, "no cause is known, and stall-after is off");
    if (is_complete)
        return alarm_after(after_ms, "the chain is complete, and nobody on it can act");
    if (is_for_other_node(graph, chain))
        return note_after(stall_after_ms, "the node of rank 0 speaks for the job");
    if (!has_cause && may_have_returned(chain->end))
        return note_after(after_ms, "without a watchpoint, the GPU's calls may be returning");
    if (!has_cause && !chain->links.items->is_asked && is_plain_service(graph, first))
        return note_after(after_ms, "a server's slow request is its client's to give up on");
    if (!policy_stake(graph) && !is_lost && !(has_cause && finding->weight >= WEIGHT_CYCLE))
        return note_after(after_ms, "the chain is open, and nothing is at stake");
    return alarm_after(after_ms, "the chain is open, all around it is still, and the job matters");
}

struct decision policy_decide_call(const struct graph *graph, enum grounds grounds)
{
    const uint64_t stall_after_ms = observation_stall_after(graph->seen);
    if (grounds == GROUNDS_BROKEN)
        return alarm_after(graph->seen->hang_after_ms, "whoever would have answered is dead");
    if (grounds == GROUNDS_NONE)
        return note_after(stall_after_ms, "a request has no answer, but it may be meant to wait");
    if (!graph->seen->stall_after_ms || !policy_stake(graph))
        return note_after(stall_after_ms, "nothing is at stake, or stall-after is off");
    return alarm_after(stall_after_ms,
                       "nothing that was seen will end the wait, and the job matters");
}

uint64_t policy_deadline(const struct graph *graph, const struct chain *chain)
{
    uint64_t timeout_ms = UINT64_MAX;
    VEC_FOREACH(link, &chain->links)
        if (link->strength == LINK_SURE && thread_waits_for_ranks(link->thread))
            timeout_ms = MIN(timeout_ms, process_timeout(link->thread->process) ?: UINT64_MAX);
    return MAX(graph->seen->hang_after_ms, timeout_ms - MIN(timeout_ms / 4, TIME_TO_REPORT_MS));
}

struct decision policy_decide(const struct graph *graph, const struct chain *chain,
                              const struct finding *finding, bool is_foreground, uint64_t place)
{
    struct decision decision = look_up(graph, chain, finding, is_foreground);
    VEC_FOREACH(past, &graph->seen->past_waits)
        if (past->place == place)
            decision.after_ms = MAX(decision.after_ms, 2 * past->duration_ms);
    decision.after_ms = MIN(decision.after_ms, policy_deadline(graph, chain));
    return decision;
}
