#include "diagnose/hang/chain.h"

#include "base/alloc.h"
#include "diagnose/frames.h"
#include "diagnose/hang/roles.h"
#include "diagnose/hang/thresholds.h"

struct step {
    const struct releaser *releaser;
    const struct link *from;
};

struct walk {
    const struct graph *graph;
    struct chain *chain;
    VEC(struct step) steps[STRENGTH_COUNT];
    bool *is_reached;
    bool is_asked, is_respawning;
    bool awaits_task;        /* a sure link waits for a pool's result, or may in its event loop */
    const struct link *best; /* that gave the chain its kind */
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
    return link->is_asked || (from && from->thread->kind != WAIT_CHILD &&
                              from->until != UNTIL_FOUND && from->until != UNTIL_SIGNAL &&
                              !string_matches(from->thread->wait->syscall, "pause|rt_sig*"));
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

static uint64_t timeout_of_peers(const struct job_process *rank)
{
    return process_timeout(rank)
               ?: rank->report->identity.gpus.count ? NCCL_TIMEOUT_MS
                                                    : GLOO_TIMEOUT_MS;
}

/* One that only keeps its children or its listeners alive is judged by those. */
static bool is_parked(const struct link *link, const struct releasers *own)
{
    VEC_FOREACH(releaser, &own->list)
        if (releaser->strength == LINK_SURE)
            return false;
    return link->thread->evidence->is_parked && link->thread->kind == WAIT_SYSCALL &&
           !thread_has_role(link->thread, ROLE_WORKER) && !owes_answer(link);
}

bool link_has_dropped_step(const struct link *link)
{
    const struct thread_exception *logged = &link->thread->is.process->logged_exception;
    if (!link->from || !thread_waits_for_ranks(link->from->thread) ||
        logged->tid != link->thread->thread->tid || thread_waits_for_ranks(link->thread))
        return false;
    const uint64_t waited_ms = link->from->thread->evidence->progress_age_ms;
    return logged->age_ms <= waited_ms + SAME_MOMENT_MS &&
           waited_ms <= logged->age_ms + SAME_MOMENT_MS;
}

/* A rest that is fine in itself may be none for whoever waits for that thread. */
static enum until until_for_waiter(const struct link *link, const struct releasers *releasers)
{
    const struct job_thread *thread = link->thread;
    const enum until own = is_parked(link, releasers) ? UNTIL_SIGNAL : releasers->until;
    if ((own == UNTIL_SIGNAL && owes_answer(link)) || reads_waiters_terminal(link))
        return UNTIL_RELEASED;
    /* Ranks on other hosts may be waiting for it, and only its record can show that. */
    if (own == UNTIL_SIGNAL && !link->from && thread->is.process->groups.count)
        return UNTIL_UNKNOWN;
    if (own == UNTIL_UNKNOWN && thread->kind == WAIT_SOCKET && is_awaited_by_ranks(link))
        return UNTIL_ANSWERED;
    if ((own == UNTIL_UNKNOWN || own == UNTIL_FOUND || own == UNTIL_NEEDED) &&
        !thread->process->scanned->is_paused && link_has_dropped_step(link))
        return UNTIL_ANSWERED;
    if (own < UNTIL_FOUND || !is_awaited_by_ranks(link))
        return own;
    if (own == UNTIL_FOUND
            ? thread->is.process->uncaught_exception != NULL
            : thread_has_role(thread, ROLE_DEBUGGER) && !thread->process->scanned->is_paused)
        return UNTIL_ANSWERED;
    return own == UNTIL_TIMER && thread_is_main(thread) && thread->process->is_rank &&
                   thread->wait->sleep_ms > timeout_of_peers(thread->process)
               ? UNTIL_RELEASED
               : own;
}

/* The counters show that its collective cannot finish, or for how long it has not. So its call need
 * not be watched for long. Returns that age, which is 0 for any other thread. */
static uint64_t age_by_counters(const struct link *link)
{
    const struct rank *rank = &link->thread->process->rank;
    const struct collective *call = meeting_call(rank->oldest);
    if (!thread_is_spinning(link->thread) || !rank->awaited.group ||
        !thread_waits_for_ranks(link->thread))
        return 0;
    return call && call->age_us            ? call->age_us / 1000 + 1
           : link->until == UNTIL_RELEASED ? NEVER_MS
                                           : 0;
}

bool link_depends_on_return(const struct link *link)
{
    return link->until != UNTIL_COMPUTED || !(link->from || link->thread->has_python);
}

/* A spinner's CPU time says nothing. */
static uint64_t age_of(const struct link *link)
{
    const struct evidence *evidence = link->thread->evidence;
    if (age_by_counters(link))
        return MIN(evidence->progress_age_ms, age_by_counters(link));
    if (thread_is_spinning(link->thread))
        return MIN(evidence->progress_age_ms, !link_depends_on_return(link) ? evidence->function_ms
                                              : evidence->has_tripwire
                                                  ? evidence->call_ms
                                                  : MIN(evidence->call_ms, evidence->function_ms));
    /* A rendezvous keeps asking who has come. */
    if (thread_has_role(link->thread, ROLE_RENDEZVOUS))
        return evidence->progress_age_ms;
    return link->strength >= LINK_LIKELY ? MIN(evidence->progress_age_ms, evidence->traffic_age_ms)
                                         : thread_busy_age(link->thread);
}

/* Starting a worker that dies again is motion without progress. */
static bool is_only_respawning(const struct walk *walk, const struct job_process *process,
                               const struct link *link)
{
    return walk->is_respawning &&
           (process->scanned->age_ms < walk->graph->seen->hang_after_ms ||
            (link && link->from && !link->thread->has_own_python && !thread_is_main(link->thread)));
}

static void count_progress(struct chain *chain, uint64_t age_ms, const struct job_process *process,
                           const struct job_thread *thread)
{
    const uint32_t pid = process->scanned->pid;
    if (age_ms < chain->age_ms) {
        chain->age_ms = age_ms;
        chain->mover = (struct thread_id){pid, thread ? thread->thread->tid : pid};
    }
}

static enum chain_kind kind_through(const struct graph *graph, const struct link *link)
{
    const struct releasers *own = releasers_of(graph, link->thread);
    const enum until until = link->until;
    if (link->strength == LINK_UNLIKELY)
        return until == UNTIL_ANSWERED || until == UNTIL_COMPUTED || until == UNTIL_TIMER ||
                       link->age_ms < graph->seen->hang_after_ms
                   ? CHAIN_OPEN
                   : CHAIN_COMPLETE;
    if (until == UNTIL_RELEASED)
        return own->is_complete || own->until != until ? CHAIN_COMPLETE : CHAIN_OPEN;
    if (until == UNTIL_COMPUTED ||
        (link->strength < LINK_SURE && link->thread->evidence->was_not_searched))
        return CHAIN_UNCLEAR;
    if (link->strength < LINK_SURE)
        return until == UNTIL_SIGNAL ? CHAIN_COMPLETE : CHAIN_OPEN;
    return until == UNTIL_ANSWERED ? CHAIN_OPEN
           : until < UNTIL_TIMER   ? CHAIN_UNCLEAR
                                   : CHAIN_AT_REST;
}

static void weigh(struct walk *walk, const struct link *link)
{
    struct chain *chain = walk->chain;
    const struct job_thread *thread = link->thread;
    if (is_only_respawning(walk, thread->process, link) ||
        (thread->process->scanned->is_paused && link->strength < LINK_SURE))
        return;
    const enum chain_kind kind = kind_through(walk->graph, link);
    if (link->strength > LINK_UNLIKELY)
        count_progress(chain, link->age_ms, thread->process, thread);
    walk->awaits_task |= link->strength == LINK_SURE && (thread_has_role(thread, ROLE_RESULT) ||
                                                         thread_is_in_poll_of_loop(thread));
    if (age_by_counters(link))
        chain->watched_ms = MIN(chain->watched_ms, thread->evidence->call_ms);
    chain->was_missed |= link->strength == LINK_SURE && thread->kind == WAIT_NONE &&
                         thread->thread->motion == MOTION_REPEATING;
    const bool explains_loop = kind == chain->kind && link->strength >= LINK_LIKELY &&
                               link->until == UNTIL_COMPUTED && walk->best &&
                               walk->best->until == UNTIL_FOUND;
    if (!walk->best || kind > chain->kind || explains_loop) {
        chain->kind = kind;
        walk->best = link;
    }
}

static bool can_be_read(const struct graph *graph, const struct job_process *process)
{
    return !process->scanned->is_foreign && !process->report && !observation_is_full(graph->seen);
}

/* The scans can tell whether another user's server works. What a limit or a failure has kept from
 * being read is unknown. */
static void weigh_unread(struct walk *walk, const struct releaser *releaser, enum strength strength)
{
    struct chain *chain = walk->chain;
    const struct job_process *process = releaser->process;
    const struct scanned_process *scanned = process->scanned;
    if (strength == LINK_UNLIKELY || is_only_respawning(walk, process, NULL) ||
        (scanned->is_paused && strength < LINK_SURE))
        return;
    const bool will_be_read = can_be_read(walk->graph, process);
    if (strength >= LINK_LIKELY && !(will_be_read && releaser->must_be_read))
        count_progress(chain, scanned->progress_age_ms, process, NULL);
    if (will_be_read) {
        VEC_PUSH(&chain->unread, (struct id){scanned->pid});
        return;
    }
    count_progress(chain, scanned->busy_age_ms, process, NULL);
    chain->kind =
        MAX(chain->kind, scanned->is_foreign && strength < LINK_SURE ? CHAIN_OPEN : CHAIN_UNCLEAR);
}

/* NULL if the thread has one already. */
static struct link *add_link(struct walk *walk, const struct job_thread *thread,
                             const struct link *from, enum strength strength)
{
    if (walk->is_reached[graph_index(walk->graph, thread)])
        return NULL;
    walk->is_reached[graph_index(walk->graph, thread)] = true;
    struct link *link = &walk->chain->links.items[walk->chain->links.count++];
    *link = (struct link){thread, from, strength, .depth = from ? from->depth + 1 : 0,
                          .is_asked = !from && walk->is_asked};
    link->until = until_for_waiter(link, releasers_of(walk->graph, thread));
    link->age_ms = age_of(link);
    weigh(walk, link);
    return link;
}

static void reach(struct walk *walk, const struct job_thread *thread, const struct link *from,
                  enum strength strength)
{
    const struct link *link = add_link(walk, thread, from, strength);
    if (!link || strength == LINK_UNLIKELY)
        return;
    /* What a thread that may be a heartbeat waits for is no surer than itself. */
    const enum strength limit = strength == LINK_LIKELY ? LINK_POSSIBLE : strength;
    const bool polls_ranks =
        strength == LINK_LIKELY && link->until == UNTIL_FOUND && thread->process->is_rank;
    if (strength == LINK_SURE || link->until <= UNTIL_ANSWERED || polls_ranks)
        VEC_FOREACH(releaser, &releasers_of(walk->graph, thread)->list)
            VEC_PUSH(&walk->steps[MIN(releaser->strength, limit)], (struct step){releaser, link});
}

static uint32_t interest_of(const struct link *link)
{
    const struct job_thread *thread = link->thread;
    if (link->strength != LINK_SURE || thread_is_idle_worker(thread) ||
        (link->from && thread_waits_for_ranks(thread)))
        return 0;
    return 1 + link->depth + (thread->has_own_python || !thread->has_python ? 1 << 16 : 0);
}

static const struct link *choose_end(const struct walk *walk)
{
    const struct link *best = walk->best, *end = walk->chain->links.items;
    if (best && best->from && best->until != UNTIL_RELEASED &&
        (best->strength == LINK_SURE ||
         (best->until == UNTIL_COMPUTED && best->strength > LINK_UNLIKELY)))
        return best;
    if (end->until == UNTIL_FOUND)
        return end;
    VEC_FOREACH(link, &walk->chain->links)
        if (interest_of(link) > interest_of(end))
            end = link;
    return end;
}

/* In a Python process, a native thread that spins by itself is a runtime's poll, unless the main
 * thread has handed its work to a library. */
static bool may_compute(const struct job_thread *thread, const struct job_thread *first)
{
    const struct job_thread *main = thread->process->main;
    return !thread_is_in_openmp_runtime(thread) && !thread_is_in_collective(thread) &&
           (thread->has_python || !main->has_python ||
            (main->kind == WAIT_FUTEX && !thread_waits_in_python(main) &&
             thread->process != first->process && !thread->process->is_rank));
}

/* The job's own code has been in one sleep or timed wait for the whole stall, and may well answer
 * after it. */
static bool will_soon_wake(const struct walk *walk, const struct job_thread *thread)
{
    const struct observation *seen = walk->graph->seen;
    return thread->has_own_python && thread->thread->motion == MOTION_BLOCKED &&
           thread_is_in_first_timeout(thread) &&
           thread->thread->motion_ms + seen->hang_after_ms >= walk->chain->age_ms &&
           thread->wait->sleep_ms <= NEAR_TIMER_IN_STALL_AFTERS * observation_stall_after(seen);
}

/* A timeout is no excuse if the ranks that wait in a collective would have failed by then. */
static bool gives_up_in_time(const struct job_thread *thread, const struct job_thread *first)
{
    return thread_is_in_first_timeout(thread) &&
           (!thread_waits_for_ranks(first) ||
            thread->wait->sleep_ms <= timeout_of_peers(first->process));
}

/* A job that awaits no task may use its own pool for a heartbeat. */
static bool is_at_task(const struct walk *walk, const struct job_thread *thread)
{
    return thread_has_role(thread, ROLE_WORKER) && thread->has_own_python &&
           !thread_is_idle_worker(thread) &&
           (walk->awaits_task || !thread->process->scanned->is_member ||
            (thread->process != walk->chain->links.items->thread->process &&
             walk->is_reached[graph_index(walk->graph, thread)]));
}

/* Of a worker at a task, all that it gets done counts. Any other thread may be a heartbeat. */
static void weigh_neighbour(struct walk *walk, const struct job_thread *thread)
{
    struct chain *chain = walk->chain;
    const struct job_thread *first = chain->links.items->thread;
    const struct evidence *evidence = thread->evidence;
    if ((!thread->has_own_python && thread_busy_age(thread) >= chain->age_ms &&
         !thread_is_spinning(thread)) ||
        thread_is_bystander(thread) || thread_has_role(thread, ROLE_HELPER))
        return;
    if (thread_is_spinning(thread)) {
        struct link *link =
            may_compute(thread, first) ? add_link(walk, thread, chain->end, LINK_POSSIBLE) : NULL;
        if (link)
            link->is_nearby = true;
        return;
    }
    const bool has_task = is_at_task(walk, thread);
    if (!walk->is_respawning)
        count_progress(chain,
                       has_task ? MIN(evidence->progress_age_ms, evidence->traffic_age_ms)
                                : thread_busy_age(thread),
                       thread->process, thread);
    if (!chain->timed && !thread->process->is_rank && thread->process != first->process &&
        (has_task ? thread->thread->motion == MOTION_BLOCKED && thread_is_in_first_timeout(thread)
                  : thread_is_main(thread) && will_soon_wake(walk, thread)))
        chain->timed = thread;
}

/* The call of an async actor that sleeps, or waits with a timeout. */
static bool will_soon_go_on(const struct job_task *task)
{
    return task->is_request && stack_innermost_python(&task->group->coroutines, true) &&
           (task->evidence->is_timed || task->evidence->state == TASK_SLEEPS);
}

/* The scans show most work. Only a stack tells a spin from a poll, or a task from a heartbeat, and
 * the second can wait until a report is due. */
static void look_around(struct walk *walk)
{
    struct chain *chain = walk->chain;
    const struct graph *graph = walk->graph;
    const bool is_due = chain->age_ms >= observation_stall_after(graph->seen);
    VEC_FOREACH(process, &graph->processes) {
        const struct scanned_process *scanned = process->scanned;
        if (!scanned->is_nearby || scanned->is_paused || is_only_respawning(walk, process, NULL))
            continue;
        VEC_FOREACH(thread, &process->threads)
            weigh_neighbour(walk, thread);
        VEC_FOREACH(task, &process->tasks)
            if (!chain->timed && walk->awaits_task && will_soon_go_on(task))
                chain->timed = task->loop;
        const bool will_be_read = can_be_read(graph, process);
        if (!process->main && !(will_be_read && scanned->has_spinner))
            count_progress(chain, scanned->busy_age_ms, process, NULL);
        if (!process->main && !will_be_read && !scanned->is_foreign && scanned->may_be_at_task)
            chain->kind = MAX(chain->kind, CHAIN_UNCLEAR);
        if (will_be_read && (scanned->has_spinner || (is_due && scanned->may_be_at_task)))
            VEC_PUSH(&chain->unread, (struct id){scanned->pid});
    }
}

void chain_follow(const struct graph *graph, const struct job_thread *first, enum standing standing,
                  struct chain *chain)
{
    AUTO_FREE bool *is_reached = alloc_zeroed(graph->threads.count, sizeof(bool));
    struct walk walk = {graph, chain, .is_reached = is_reached, .is_asked = standing == IS_ASKED};
    size_t losses = 0;
    VEC_FOREACH(loss, &graph->seen->losses)
        losses += !loss->is_thread && loss->age_ms < MIN(first->evidence->progress_age_ms,
                                                         2 * graph->seen->hang_after_ms);
    walk.is_respawning = losses >= LOSSES_OF_A_RESPAWN_LOOP;
    *chain =
        (struct chain){.links.items = alloc_resize(NULL, graph->threads.count, sizeof(struct link)),
                       .age_ms = UINT64_MAX,
                       .watched_ms = UINT64_MAX};

    reach(&walk, first, NULL, LINK_SURE);
    for (enum strength strength = STRENGTH_COUNT; strength-- > 0;) {
        for (size_t i = 0; i < walk.steps[strength].count; i++) {
            const struct step step = walk.steps[strength].items[i];
            if (step.releaser->thread)
                reach(&walk, step.releaser->thread, step.from, strength);
            else
                weigh_unread(&walk, step.releaser, strength);
        }
        VEC_FREE(&walk.steps[strength]);
    }
    chain->age_ms = chain->age_ms == UINT64_MAX ? 0 : chain->age_ms;
    chain->end = choose_end(&walk);
    for (const struct link *link = chain->end; link && !chain->timed; link = link->from)
        if (link->until <= UNTIL_UNKNOWN && gives_up_in_time(link->thread, first))
            chain->timed = link->thread;
    VEC_FOREACH(link, &chain->links)
        if (!chain->timed && link->strength == LINK_LIKELY && will_soon_wake(&walk, link->thread))
            chain->timed = link->thread;
    if (standing != IN_BACKGROUND && chain->kind != CHAIN_COMPLETE &&
        !chain_is_fine(graph, chain)) {
        look_around(&walk);
        chain->end = choose_end(&walk);
    }
}

bool chain_is_fine(const struct graph *graph, const struct chain *chain)
{
    return chain->kind == CHAIN_AT_REST || chain->age_ms < graph->seen->hang_after_ms / 2;
}

void chain_clear(struct chain *chain)
{
    free(chain->links.items);
    VEC_FREE(&chain->unread);
}
