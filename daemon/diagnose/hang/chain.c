#include "diagnose/hang/chain.h"

#include "base/alloc.h"
#include "diagnose/frames.h"
#include "diagnose/hang/roles.h"

/* NCCL's default: the other ranks will not wait any longer. */
#define PEERS_TIMEOUT_MS (10 * 60 * 1000ULL)
#define LOSSES_OF_A_RESPAWN_LOOP 3

#define STUCK OUTLOOK_STUCK
#define OWED OUTLOOK_OWED
#define UNCLEAR OUTLOOK_UNCLEAR
#define EXCUSED OUTLOOK_EXCUSED

/* What a thread's way out is worth to one who waits for it. The columns are the ties: unlikely,
 * reply, possible, likely, sure. */
static const enum outlook outlooks[WAY_COUNT][TIE_COUNT] = {
    [WAY_NONE] = {STUCK, OWED, STUCK, STUCK, STUCK},
    [WAY_OWED] = {OWED, OWED, OWED, OWED, OWED},
    [WAY_UNKNOWN] = {STUCK, OWED, OWED, OWED, UNCLEAR},
    [WAY_LOOP] = {STUCK, OWED, OWED, OWED, UNCLEAR},
    [WAY_COMPUTING] = {OWED, UNCLEAR, UNCLEAR, UNCLEAR, UNCLEAR},
    [WAY_SCHEDULE] = {OWED, OWED, OWED, OWED, EXCUSED},
    [WAY_LEISURE] = {STUCK, OWED, STUCK, STUCK, EXCUSED},
    [WAY_SIGNAL] = {STUCK, OWED, STUCK, STUCK, EXCUSED},
};

struct step {
    const struct releaser *releaser;
    const struct link *from;
};

struct walk {
    const struct graph *graph;
    struct chain *chain;
    VEC(struct step) steps[TIE_COUNT];
    bool *is_reached;
    bool is_respawning;
    const struct link *best; /* whose way out gave the outlook */
};

static bool is_awaited_by_ranks(const struct link *link)
{
    for (link = link->from; link; link = link->from)
        if (thread_is_in_collective(link->thread) || thread_has_role(link->thread, ROLE_GPU))
            return true;
    return false;
}

/* A parent only waits for its child to end, and a loop for anything; the others want an answer. */
static bool owes_answer(const struct link *link)
{
    const struct link *from = link->from;
    return from && from->thread->kind != WAIT_CHILD && from->way_out != WAY_LOOP &&
           from->way_out != WAY_SIGNAL &&
           !string_matches(from->thread->wait->syscall, "pause|rt_sig*");
}

static bool waits_on(const struct job_thread *thread, const char *names)
{
    VEC_FOREACH(channel, &thread->evidence->channels)
        if (string_matches(channel->name, names))
            return true;
    return false;
}

/* Nobody sits at a terminal that a program has made for its child, and now waits on. */
static bool reads_waiters_terminal(const struct link *link)
{
    if (link->thread->evidence->channels.count != 1 ||
        !waits_on(link->thread, "/dev/pts/*|/dev/tty"))
        return false;
    for (link = link->from; link; link = link->from)
        if (waits_on(link->thread, "/dev/ptmx"))
            return true;
    return false;
}

static enum way_out way_out_for_waiter(const struct link *link, enum way_out own)
{
    const struct job_thread *thread = link->thread;
    const bool is_beyond_rules = thread_waits_for_storage(thread) || thread->wait->holder_is_gone ||
                                 thread_is_in_openmp_runtime(thread) ||
                                 (thread->holder && thread->holder->holder);
    if (thread_has_role(thread, ROLE_IDLE) && !is_beyond_rules)
        return WAY_LEISURE;
    if ((own == WAY_SIGNAL && owes_answer(link)) || reads_waiters_terminal(link))
        return WAY_NONE;
    /* Ranks on other hosts may be waiting for it, and only its record can show that. */
    if (own == WAY_SIGNAL && !link->from && thread->is.process->groups.count)
        return WAY_UNKNOWN;
    if (own == WAY_LOOP && thread->is.process->uncaught_exception && is_awaited_by_ranks(link))
        return WAY_OWED;
    if (own < WAY_SCHEDULE || !is_awaited_by_ranks(link))
        return own;
    if (own == WAY_SCHEDULE && thread_is_main(thread) && thread->process->is_rank &&
        thread->wait->sleep_ms > PEERS_TIMEOUT_MS)
        return WAY_NONE;
    return stack_has_python_file(&thread->stack, "pdb.py") ? WAY_OWED : own;
}

/* The counters show that its collective cannot finish, so its call need not be watched for long. */
static bool is_held_by_ranks(const struct link *link)
{
    return thread_is_spinning(link->thread) && link->way_out == WAY_NONE &&
           link->thread->process->standing->awaited.group && thread_waits_for_ranks(link->thread);
}

bool link_depends_on_return(const struct link *link)
{
    return link->way_out != WAY_COMPUTING || !(link->from || link->thread->has_python);
}

/* A spinner's CPU time says nothing. */
static uint64_t age_of(const struct link *link)
{
    const struct evidence *evidence = link->thread->evidence;
    if (is_held_by_ranks(link))
        return evidence->progress_age_ms;
    if (thread_is_spinning(link->thread))
        return MIN(evidence->progress_age_ms, !link_depends_on_return(link) ? evidence->function_ms
                                              : evidence->has_tripwire
                                                  ? evidence->call_ms
                                                  : MIN(evidence->call_ms, evidence->function_ms));
    /* A rendezvous keeps asking who has come. */
    if (thread_has_role(link->thread, ROLE_RENDEZVOUS))
        return evidence->progress_age_ms;
    return link->tie >= TIE_LIKELY ? MIN(evidence->progress_age_ms, evidence->traffic_age_ms)
                                   : evidence->busy_age_ms;
}

/* Starting a worker that dies again is motion without progress. */
static bool is_only_respawning(const struct walk *walk, const struct outline *outline,
                               const struct link *link)
{
    return walk->is_respawning &&
           (outline->age_ms < walk->graph->seen->hang_after_ms ||
            (link && link->from && !link->thread->has_own_python && !thread_is_main(link->thread)));
}

static void count_progress(struct chain *chain, uint64_t age_ms, struct thread_id by)
{
    if (age_ms < chain->age_ms) {
        chain->age_ms = age_ms;
        chain->witness = by;
    }
}

static void weigh(struct walk *walk, const struct link *link)
{
    struct chain *chain = walk->chain;
    const struct job_thread *thread = link->thread;
    if (is_only_respawning(walk, thread->process->outline, link) ||
        (thread->process->outline->is_paused && link->tie < TIE_SURE))
        return;
    enum outlook outlook = outlooks[link->way_out][link->tie];
    if (link->tie > TIE_UNLIKELY)
        count_progress(chain, age_of(link),
                       (struct thread_id){thread->is.process->pid, thread->thread->tid});
    else if (!thread_is_spinning(thread) && age_of(link) < walk->graph->seen->hang_after_ms)
        outlook = OUTLOOK_UNCLEAR;
    if (is_held_by_ranks(link))
        chain->watched_ms = MIN(chain->watched_ms, thread->evidence->call_ms);
    chain->was_missed |= link->tie == TIE_SURE && thread->kind == WAIT_NONE &&
                         thread->thread->motion == MOTION_REPEATING;
    const bool explains_loop = outlook == chain->outlook && link->tie >= TIE_LIKELY &&
                               link->way_out == WAY_COMPUTING && walk->best &&
                               walk->best->way_out == WAY_LOOP;
    if (!walk->best || outlook > chain->outlook || explains_loop) {
        chain->outlook = outlook;
        walk->best = link;
    }
}

static void weigh_unread(struct walk *walk, const struct releaser *releaser, enum tie tie)
{
    struct chain *chain = walk->chain;
    const struct outline *outline = releaser->process->outline;
    const struct thread_id main = {outline->pid, outline->pid};
    if (tie == TIE_UNLIKELY || is_only_respawning(walk, outline, NULL) ||
        (outline->is_paused && tie < TIE_SURE))
        return;
    if (outline->is_foreign || releaser->process->report ||
        observation_is_full(walk->graph->seen)) {
        count_progress(
            chain,
            MIN(outline->busy_age_ms, tie >= TIE_LIKELY ? outline->progress_age_ms : UINT64_MAX),
            main);
        chain->outlook = MAX(chain->outlook, outlooks[WAY_UNKNOWN][tie]);
        return;
    }
    if (tie >= TIE_LIKELY && !releaser->must_be_read)
        count_progress(chain, outline->progress_age_ms, main);
    VEC_PUSH(&chain->unread, (struct id){outline->pid});
}

static void reach(struct walk *walk, const struct job_thread *thread, const struct link *from,
                  enum tie tie)
{
    if (walk->is_reached[graph_index(walk->graph, thread)])
        return;
    walk->is_reached[graph_index(walk->graph, thread)] = true;
    const struct releasers *releasers = releasers_of(walk->graph, thread);
    struct link *link = &walk->chain->links.items[walk->chain->links.count++];
    *link = (struct link){thread, from, tie, .depth = from ? from->depth + 1 : 0};
    link->way_out = way_out_for_waiter(link, releasers->way_out);
    weigh(walk, link);
    /* What a thread that may be a heartbeat waits for is no surer than itself. */
    const enum tie limit = tie == TIE_LIKELY ? TIE_POSSIBLE : tie;
    const bool polls_ranks =
        tie == TIE_LIKELY && link->way_out == WAY_LOOP && thread->process->is_rank;
    if (tie > TIE_UNLIKELY && (tie == TIE_SURE || link->way_out <= WAY_OWED || polls_ranks))
        VEC_FOREACH(releaser, &releasers->list)
            VEC_PUSH(&walk->steps[MIN(releaser->tie, limit)], (struct step){releaser, link});
}

static uint32_t interest_of(const struct link *link)
{
    const struct job_thread *thread = link->thread;
    if (link->tie != TIE_SURE || thread_is_idle_worker(thread) ||
        (link->from && thread_waits_for_ranks(thread)))
        return 0;
    return 1 + link->depth + (thread->has_own_python || !thread->has_python ? 1 << 16 : 0);
}

static const struct link *choose_end(const struct walk *walk)
{
    const struct link *best = walk->best, *end = walk->chain->links.items;
    if (best && best->from && best->way_out != WAY_NONE &&
        (best->tie == TIE_SURE || (best->way_out == WAY_COMPUTING && best->tie > TIE_UNLIKELY)))
        return best;
    if (end->way_out == WAY_LOOP)
        return end;
    VEC_FOREACH(link, &walk->chain->links)
        if (interest_of(link) > interest_of(end))
            end = link;
    return end;
}

void chain_follow(const struct graph *graph, const struct job_thread *first, struct chain *chain)
{
    AUTO_FREE bool *is_reached = alloc_zeroed(graph->threads.count, sizeof(bool));
    struct walk walk = {graph, chain, .is_reached = is_reached};
    size_t losses = 0;
    VEC_FOREACH(loss, &graph->seen->losses)
        losses += !loss->is_thread && loss->age_ms < MIN(first->evidence->progress_age_ms,
                                                         2 * graph->seen->hang_after_ms);
    walk.is_respawning = losses >= LOSSES_OF_A_RESPAWN_LOOP;
    *chain =
        (struct chain){.links.items = alloc_resize(NULL, graph->threads.count, sizeof(struct link)),
                       .age_ms = UINT64_MAX,
                       .watched_ms = UINT64_MAX};

    reach(&walk, first, NULL, TIE_SURE);
    for (enum tie tie = TIE_COUNT; tie-- > 0;) {
        for (size_t i = 0; i < walk.steps[tie].count; i++) {
            const struct step step = walk.steps[tie].items[i];
            if (step.releaser->thread)
                reach(&walk, step.releaser->thread, step.from, tie);
            else
                weigh_unread(&walk, step.releaser, tie);
        }
        VEC_FREE(&walk.steps[tie]);
    }
    chain->age_ms = chain->age_ms == UINT64_MAX ? 0 : chain->age_ms;
    chain->end = choose_end(&walk);
}

bool chain_is_fine(const struct graph *graph, const struct chain *chain)
{
    return chain->outlook == OUTLOOK_EXCUSED || chain->age_ms < graph->seen->hang_after_ms / 2;
}

void chain_clear(struct chain *chain)
{
    free(chain->links.items);
    VEC_FREE(&chain->unread);
}
