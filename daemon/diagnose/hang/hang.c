#include "diagnose/hang/hang.h"

#include "base/alloc.h"
#include "base/hash.h"
#include "diagnose/fingerprint.h"
#include "diagnose/frames.h"
#include "diagnose/hang/policy.h"
#include "diagnose/hang/thresholds.h"

#define MAX_OTHER_CHAINS 64
/* Each explanation goes over all ranks, and those that wait for the others have much the same. */
#define MAX_WAITING_RANKS_EXPLAINED 4
#define MAX_OTHERS_EXPLAINED 64

struct candidate {
    struct finding finding;
    const struct job_thread *first;
    struct decision decision;
    uint64_t age_ms;
};

struct judge {
    const struct graph *graph;
    struct hang_verdict *verdict;
    struct candidate best;
    struct server server;
    size_t waiting_ranks_explained, others_explained;
    bool has_proof; /* in the explanation */
    bool has_stuck_tasks;
};

static struct thread_id id_of(const struct job_thread *thread)
{
    return (struct thread_id){thread->is.process->pid, thread->thread->tid};
}

static bool is_known(const struct finding *finding)
{
    VEC_FOREACH(culprit, &finding->culprits)
        if ((*culprit)->is_known)
            return true;
    return false;
}

/* Takes the finding. */
static void propose(struct judge *judge, struct candidate candidate)
{
    const struct candidate *best = &judge->best;
    if (!is_known(&candidate.finding) &&
        (!best->first || (COMPARE(candidate.decision.confidence, best->decision.confidence)
                              ?: COMPARE(candidate.finding.weight, best->finding.weight)) > 0))
        SWAP(judge->best, candidate);
    finding_clear(&candidate.finding);
}

static void judge_proofs(struct judge *judge)
{
    const struct graph *graph = judge->graph;
    AUTO_FREE bool *is_stuck = deadlock_prove(graph, &judge->verdict->unread);
    size_t tried = 0;
    VEC_FOREACH(thread, &graph->threads) {
        if (!is_stuck[graph_index(graph, thread)] ||
            (thread->is_known && !graph->seen->wants_explanation))
            continue;
        const struct question question = {graph, NULL, &(struct link){thread}, true};
        const struct finding finding =
            thread->wait->holder_is_gone ? find_dead_owner(&question) : find_cycle(&question);
        uint64_t age_ms = UINT64_MAX;
        VEC_FOREACH(culprit, &finding.culprits)
            age_ms = MIN(age_ms, (*culprit)->thread->motion_ms);
        if (finding.culprits.count && graph->seen->wants_explanation) {
            AUTO(chain_clear) struct chain chain;
            chain_follow(graph, thread, IN_BACKGROUND, &chain);
            explain_chain(&judge->verdict->explanation, graph, &chain, &finding, &policy_of_proof);
            judge->has_proof = true;
        }
        if (finding.culprits.count)
            propose(judge, (struct candidate){finding, thread, policy_of_proof, age_ms});
        if (judge->best.first || judge->has_proof || ++tried == MAX_OTHER_CHAINS)
            return;
    }
}

static void judge_task_proofs(struct judge *judge)
{
    VEC_FOREACH(process, &judge->graph->processes) {
        const struct finding finding =
            process->scanned->is_member ? find_task_deadlock(process) : (struct finding){0};
        if (!finding.cause)
            continue;
        const struct job_thread *loop = finding.culprits.items[0];
        const uint64_t age_ms = thread_silence(loop);
        if (judge->graph->seen->wants_explanation)
            explain_call(&judge->verdict->explanation, &(struct waiting_call){loop},
                         &(struct call_verdict){finding}, &policy_of_proof);
        judge->has_stuck_tasks = true;
        propose(judge, (struct candidate){finding, loop, policy_of_proof, age_ms});
    }
}

static bool has_ranks_below(const struct graph *graph, const struct job_process *launcher)
{
    VEC_FOREACH(process, &graph->processes)
        if (process != launcher && process->scanned->is_rank)
            return true;
    return false;
}

/* A launcher polls its ranks for as long as they live. */
static bool is_foreground(const struct judge *judge, const struct job_thread *thread)
{
    const struct graph *graph = judge->graph;
    const struct job_process *process = thread->process;
    const bool is_member = graph->seen->is_job && process->scanned->is_member;
    if (!process->scanned->is_foreground && !(is_member && process->is_rank))
        return is_member && thread_blocks_its_loop(thread) && thread_has_role(thread, ROLE_REQUEST);
    if (!thread_is_main(thread))
        return thread_blocks_its_loop(thread);
    /* A pool's worker leads a job only once its parent has died. */
    if (thread_is_idle_worker(thread) || server_has_idle_rank(&judge->server, thread))
        return false;
    return process->is_rank ||
           !(releasers_of(graph, thread)->until == UNTIL_FOUND && has_ranks_below(graph, process));
}

/* Any thread counts where no healthy one stays. */
static bool is_wrong_anywhere(const struct graph *graph, const struct job_thread *thread)
{
    return thread_waits_for_storage(thread) || thread->wait->holder_is_gone ||
           (graph->seen->is_job &&
            (thread->thread->is_in_handler || thread_has_role(thread, ROLE_NEVER_IDLE) ||
             thread_has_role(thread, ROLE_SUSPICIOUS) ||
             (thread->holder && thread->holder->holder && thread->kind != WAIT_GIL)));
}

static uint64_t place_of(const struct job_thread *thread)
{
    const struct frame *own = stack_innermost_python(&thread->stack, true);
    return own ? hash_number(hash_string(hash_string(HASH_START, own->file), own->function),
                             own->line)
               : fingerprint_hash_stack(&thread->stack);
}

static uint64_t note_key_of(const struct finding *finding)
{
    const struct job_thread *culprit = finding->culprits.items[0];
    if (finding->is_of_tasks)
        return hash_string(HASH_START, finding->fingerprint);
    return hash_number(hash_string(HASH_START, finding->cause),
                       culprit->thread->motion == MOTION_BLOCKED ? place_of(culprit) : 0);
}

static void mark_due(struct hang_verdict *verdict, uint64_t due_in_ms)
{
    verdict->due_in_ms = MIN(verdict->due_in_ms ?: UINT64_MAX, due_in_ms);
}

static void watch_chain(struct judge *judge, const struct chain *chain)
{
    struct hang_verdict *verdict = judge->verdict;
    verdict->was_missed |= chain->was_missed;
    VEC_FOREACH(link, &chain->links)
        if (link->strength > LINK_UNLIKELY && thread_is_spinning(link->thread) &&
            link_depends_on_return(link))
            VEC_PUSH(&verdict->spinners, id_of(link->thread));
}

static struct decision decide(struct judge *judge, const struct chain *chain,
                              const struct finding *finding, bool is_of_foreground)
{
    const struct graph *graph = judge->graph;
    const struct decision decision = policy_decide(graph, chain, finding, is_of_foreground,
                                                   place_of(chain->links.items->thread));
    if (graph->seen->wants_explanation && (is_of_foreground || decision.priority))
        explain_chain(&judge->verdict->explanation, graph, chain, finding, &decision);
    return decision;
}

/* Takes the finding, and proposes it once it is due. */
static void propose_in_time(struct judge *judge, struct candidate candidate)
{
    struct hang_verdict *verdict = judge->verdict;
    if (candidate.age_ms < candidate.decision.after_ms)
        mark_due(verdict, candidate.decision.after_ms - candidate.age_ms);
    else if (candidate.decision.confidence == CONFIDENCE_UNPROVED &&
             id_list_has(&judge->graph->seen->noted, note_key_of(&candidate.finding)))
        verdict->has_standing_note = true;
    else
        propose(judge, TAKE(candidate));
    finding_clear(&candidate.finding);
}

static bool is_between_tasks(const struct graph *graph, const struct job_thread *thread)
{
    return thread_awaits_input(thread) && !graph_has_lost_feeder(graph, thread);
}

/* An engine is no part of the foreground, so only an alarm on it counts. */
static void judge_chain(struct judge *judge, const struct job_thread *first, enum standing standing,
                        bool is_engine)
{
    const bool is_of_foreground = standing != IN_BACKGROUND;
    const struct graph *graph = judge->graph;
    struct hang_verdict *verdict = judge->verdict;
    AUTO(chain_clear) struct chain chain;
    chain_follow(graph, first, standing, &chain);
    if (chain.kind != CHAIN_AT_REST)
        watch_chain(judge, &chain);
    if (chain_is_fine(graph, &chain)) {
        if (chain.kind != CHAIN_AT_REST)
            VEC_PUSH(&verdict->movers, chain.mover);
        /* The usual next look could come too late for a short watchdog. */
        const uint64_t deadline = policy_deadline(graph, &chain),
                       hang_after = graph->seen->hang_after_ms;
        if (chain.kind != CHAIN_AT_REST && deadline > hang_after &&
            deadline - chain.age_ms < hang_after)
            mark_due(verdict, deadline - chain.age_ms);
        decide(judge, &chain, NULL, is_of_foreground);
        return;
    }
    VEC_FOREACH(id, &chain.unread)
        VEC_PUSH(&verdict->unread, *id);
    if (chain.unread.count || (thread_waits_for_ranks(first)
                                   ? judge->waiting_ranks_explained++ >= MAX_WAITING_RANKS_EXPLAINED
                                   : judge->others_explained++ >= MAX_OTHERS_EXPLAINED))
        return;

    if (is_engine && is_between_tasks(graph, chain.end->thread) &&
        !link_has_dropped_step(chain.end) && chain.kind != CHAIN_COMPLETE)
        return;
    AUTO(finding_clear) struct finding finding = finding_of_chain(graph, &chain);
    if (is_engine)
        server_tell_calls(&judge->server, &finding);
    const struct decision decision = decide(judge, &chain, &finding, is_of_foreground);
    if (!decision.priority || graph->seen->has_open_alarm || (is_engine && !decision.confidence))
        return;
    if (is_of_foreground && chain.age_ms > verdict->age_ms) {
        verdict->place = place_of(first);
        verdict->age_ms = chain.age_ms;
        verdict->stalled = id_of(first);
    }
    const uint64_t scan_ms = graph->seen->hang_after_ms / SCANS_IN_HANG_AFTER;
    if (decision.timed)
        mark_due(verdict, MAX(thread_time_left(decision.timed) + scan_ms, 3 * scan_ms));
    if (chain.age_ms >= decision.after_ms && chain.watched_ms < scan_ms)
        mark_due(verdict, scan_ms - chain.watched_ms);
    else
        propose_in_time(judge, (struct candidate){TAKE(finding), first, decision, chain.age_ms});
}

static void judge_call(struct judge *judge, const struct waiting_call *call)
{
    const struct observation *seen = judge->graph->seen;
    struct call_verdict found = server_judge_call(&judge->server, call);
    const struct decision decision =
        found.finding.cause ? policy_decide_call(judge->graph, found.grounds)
                            : (struct decision){"nothing shows that it will not be answered"};
    if (seen->wants_explanation && (found.finding.cause || call->is_request))
        explain_call(&judge->verdict->explanation, call, &found, &decision);
    judge->has_stuck_tasks |= decision.confidence != CONFIDENCE_UNPROVED;
    if (decision.priority && !seen->has_open_alarm)
        propose_in_time(
            judge, (struct candidate){TAKE(found.finding), call->thread, decision, found.age_ms});
    finding_clear(&found.finding);
}

static void judge_calls(struct judge *judge)
{
    const struct server *server = &judge->server;
    VEC_FOREACH(id, &server->unread)
        VEC_PUSH(&judge->verdict->unread, *id);
    if (server->unread.count && !observation_is_full(judge->graph->seen))
        return;
    VEC_FOREACH(call, &server->calls)
        if (!call->task || !call->task->evidence->is_main)
            judge_call(judge, call);
    VEC_FOREACH(process, &judge->graph->processes)
        VEC_FOREACH(task, &process->tasks)
            if (process->scanned->is_member && task->evidence->is_main && task->loop &&
                !task->is_idle && !thread_blocks_its_loop(task->loop))
                judge_call(judge, &(struct waiting_call){task->loop, task});
    judge->verdict->have_tasks_recovered = judge->graph->seen->open_cause &&
                                           !judge->has_stuck_tasks &&
                                           !server_is_still_broken(server);
}

static void judge_engines(struct judge *judge)
{
    const struct server *server = &judge->server;
    const enum standing standing =
        server->calls.count && !server->has_way_out ? IS_ASKED : IN_FOREGROUND;
    size_t count = 0;
    VEC_FOREACH(engine, &server->engines)
        if (!is_between_tasks(judge->graph, *engine) && count++ < MAX_OTHER_CHAINS)
            judge_chain(judge, *engine, standing, true);
    VEC_FOREACH(call, &server->calls)
        if (!call->task && call->is_request && !thread_blocks_its_loop(call->thread))
            judge_chain(judge, call->thread, standing, true);
}

static void judge_chains(struct judge *judge)
{
    const struct graph *graph = judge->graph;
    size_t others = 0;
    judge_engines(judge);
    VEC_FOREACH(thread, &graph->threads) {
        if (is_foreground(judge, thread))
            judge_chain(judge, thread, IN_FOREGROUND, false);
        else if (thread->process->scanned->is_member && is_wrong_anywhere(graph, thread) &&
                 others++ < MAX_OTHER_CHAINS)
            judge_chain(judge, thread, IN_BACKGROUND, false);
    }
}

static bool was_holder_missed(const struct graph *graph)
{
    VEC_FOREACH(thread, &graph->threads)
        if (thread->holder && thread->kind != WAIT_JOIN && thread->holder->kind == WAIT_NONE &&
            thread->holder->thread->motion == MOTION_REPEATING)
            return true;
    return false;
}

/* What the tasks show comes first, since it says more than their loop's wait does. */
static void judge_waits(struct judge *judge)
{
    const struct observation *seen = judge->graph->seen;
    judge_task_proofs(judge);
    if (judge->best.first)
        return;
    server_find(judge->graph, &judge->server);
    if (!seen->has_open_alarm || seen->wants_explanation || seen->open_cause)
        judge_calls(judge);
    if (!seen->has_open_alarm || seen->wants_explanation) {
        judge->verdict->was_missed = was_holder_missed(judge->graph);
        judge_chains(judge);
    }
    server_clear(&judge->server);
}

/* Only stacks show a GIL waiter for what it is, or tell a pool from a thread that could read a
 * pipe. */
static void judge_glance(struct judge *judge)
{
    const struct graph *graph = judge->graph;
    VEC_FOREACH(thread, &graph->threads) {
        const struct job_thread *holder = thread->holder;
        const bool may_hide_proof =
            thread->kind == WAIT_PIPE_WRITE || thread->kind == WAIT_FILE_LOCK ||
            (holder && holder->thread->motion == MOTION_REPEATING && holder->kind != WAIT_SYSCALL);
        judge->verdict->wants_stacks |=
            thread->thread->motion == MOTION_BLOCKED && !thread->is_known &&
            (thread->wait->holder_is_gone || (graph->seen->is_job && may_hide_proof));
    }
}

static void weigh_evidence(const struct candidate *chosen, struct hang_verdict *verdict)
{
    const bool is_proved = chosen->decision.confidence == CONFIDENCE_CERTAIN;
    verdict->evidence =
        hash_number(hash_string(HASH_START, verdict->incident.cause), chosen->decision.confidence);
    verdict->note_key = note_key_of(&chosen->finding);
    verdict->looks_needed = LOOKS_AT_BLOCKED;
    verdict->is_of_tasks = chosen->finding.is_of_tasks;
    if (verdict->is_of_tasks) {
        verdict->evidence += verdict->note_key;
        verdict->looks_needed = is_proved ? LOOKS_AT_BLOCKED : LOOKS_AT_MOVING;
        VEC_PUSH(&verdict->waiters, id_of(chosen->first));
        return;
    }
    VEC_FOREACH(each, &chosen->finding.culprits) {
        const struct job_thread *culprit = *each;
        const uint64_t edge[] = {culprit->thread->tid, culprit->wait->holder_tid,
                                 is_proved ? culprit->wait->address
                                 : culprit->thread->motion == MOTION_BLOCKED ? place_of(culprit)
                                                                             : 0};
        verdict->evidence += hash_words(edge, ARRAY_SIZE(edge));
        if (!is_proved && culprit->thread->motion != MOTION_BLOCKED)
            verdict->looks_needed =
                MAX(verdict->looks_needed, thread_is_spinning(culprit) &&
                                                   !culprit->evidence->has_tripwire &&
                                                   !culprit->evidence->levels.count
                                               ? LOOKS_WITHOUT_TRIPWIRE
                                               : LOOKS_AT_MOVING);
        if (chosen->finding.weight == WEIGHT_CYCLE)
            VEC_PUSH(&verdict->waiters, id_of(culprit));
    }
    if (!verdict->waiters.count)
        VEC_PUSH(&verdict->waiters, id_of(chosen->first));
}

/* A report shows the job's ranks, and the parents of the process to blame. */
static void want_context(const struct graph *graph, const struct job_thread *culprit,
                         id_list *unread)
{
    VEC_FOREACH(process, &graph->processes)
        if (!process->report && process->scanned->is_member && !process->scanned->is_foreign &&
            (process->scanned->is_rank || process_descends(culprit->process, process)))
            VEC_PUSH(unread, (struct id){process->scanned->pid});
}

static void list_uses(const struct graph *graph, struct hang_verdict *verdict)
{
    VEC_FOREACH(process, &graph->processes)
        if (process->main && process->report->stacks.count)
            VEC_PUSH(&verdict->uses,
                     (struct process_use){process->scanned->pid,
                                          thread_has_role(process->main, ROLE_PROGRAM)
                                              ? process->main->thread->tid
                                              : 0,
                                          process_is_server(process)});
}

void diagnose_hang(const struct observation *seen, const struct stack_patterns *patterns,
                   struct hang_verdict *verdict)
{
    AUTO(graph_clear) struct graph graph;
    graph_build(&graph, seen, patterns);
    struct judge judge = {&graph, verdict};
    if (seen->wants_explanation)
        VEC_PUSH(&verdict->explanation,
                 seen->is_job
                     ? string_format("The job of pid %u %s%s%s.", seen->root_pid,
                                     policy_stake(&graph) ? "is worth an alarm: " : "",
                                     policy_stake(&graph) ?: "has no GPU, ranks or scheduler",
                                     seen->has_open_alarm ? ". It has an open one" : "")
                     : string_format("Pid %u is in no job, so only a proved deadlock or a wait in "
                                     "state D would be reported.",
                                     seen->root_pid));
    judge_proofs(&judge);
    if (!judge.best.first && seen->is_glance) {
        judge_glance(&judge);
    } else if (!judge.best.first && !judge.has_proof) {
        list_uses(&graph, verdict);
        judge_waits(&judge);
    }
    const struct candidate *best = &judge.best;
    if (best->first) {
        if (best->decision.confidence == CONFIDENCE_CERTAIN)
            verdict->unread.count = 0;
        if (!seen->is_glance)
            want_context(&graph, best->finding.culprits.items[0], &verdict->unread);
        hang_incident_write(&graph, &best->finding, &best->decision, &verdict->incident);
        verdict->incident.duration_ms = best->age_ms;
        weigh_evidence(best, verdict);
    }
    finding_clear(&judge.best.finding);
}

void hang_verdict_clear(struct hang_verdict *verdict)
{
    incident_clear(&verdict->incident);
    string_list_clear(&verdict->explanation);
    VEC_FREE(&verdict->unread);
    VEC_FREE(&verdict->waiters);
    VEC_FREE(&verdict->movers);
    VEC_FREE(&verdict->spinners);
    VEC_FREE(&verdict->uses);
    *verdict = (struct hang_verdict){0};
}
