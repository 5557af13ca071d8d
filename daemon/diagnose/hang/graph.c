#include "diagnose/hang/graph.h"

#include "base/alloc.h"
#include "diagnose/frames.h"
#include "diagnose/hang/releasers.h"
#include "diagnose/hang/roles.h"
#include "diagnose/hang/thresholds.h"

#define MAX_LOCAL_RANKS 1024

const struct job_process *graph_find_process(const struct graph *graph, uint32_t pid)
{
    const struct scanned_process *scanned = observation_find_scanned(graph->seen, pid);
    return scanned ? &graph->processes.items[scanned - graph->seen->scanned.items] : NULL;
}

const struct job_thread *process_find_job_thread(const struct job_process *process, uint32_t tid)
{
    VEC_FOREACH(thread, &process->threads)
        if (thread->thread->tid == tid)
            return thread;
    return NULL;
}

bool process_descends(const struct job_process *process, const struct job_process *ancestor)
{
    while (process && process != ancestor)
        process = process->parent;
    return process != NULL;
}

uint64_t process_timeout(const struct job_process *process)
{
    const struct meeting meeting =
        process->rank.missed.group ? process->rank.missed : process->rank.oldest;
    uint64_t shortest = 0;
    VEC_FOREACH(group, &process->report->groups)
        shortest = MIN(shortest ?: group->timeout_ms, group->timeout_ms ?: shortest);
    return meeting.group ? meeting.group->timeout_ms : shortest;
}

const struct loss *graph_find_loss(const struct graph *graph, const struct job_thread *waiter,
                                   bool is_thread)
{
    const uint64_t reach = MAX(waiter->evidence->progress_age_ms, waiter->thread->motion_ms) +
                           (is_thread ? graph->seen->hang_after_ms : LOST_CHILD_REACH_MS);
    const struct loss *latest = NULL;
    VEC_FOREACH(loss, &graph->seen->losses)
        if (loss->pid == waiter->is.process->pid && loss->is_thread == is_thread &&
            loss->age_ms <= reach)
            latest = loss;
    return latest;
}

bool graph_has_lost_feeder(const struct graph *graph, const struct job_thread *waiter)
{
    const struct loss *loss = graph_find_loss(graph, waiter, true);
    return loss && loss->exception && string_matches(waiter->evidence->object, "*.get|Event.*") &&
           loss->age_ms + SAME_MOMENT_MS >= waiter->evidence->progress_age_ms;
}

static enum wait_kind kind_of(const struct thread *thread)
{
    const struct channel *channel = thread->evidence.channels.items;
    if (thread->wait.kind == WAIT_SYSCALL && thread->evidence.channels.count == 1 &&
        channel->kind == CHANNEL_PIPE && string_starts_with(channel->name, "socket:") &&
        string_matches(thread->wait.syscall, "read*|recv*|write*|send*"))
        return channel->writes ? WAIT_PIPE_WRITE : WAIT_PIPE_READ;
    return thread->wait.kind;
}

static void add_threads(struct graph *graph, struct job_process *process,
                        struct stack_matcher *matcher)
{
    const struct process *report = process->report;
    /* One for each stack, and a last for threads that have none. */
    const size_t count = report->stacks.count;
    AUTO_FREE struct job_thread *by_stack = alloc_zeroed(count + 1, sizeof(*by_stack));
    for (size_t i = 0; i < count; i++) {
        struct job_thread *model = &by_stack[i];
        model->stack =
            stack_matcher_match(matcher, report, &report->stacks.items[i], model->matches);
        model->has_python = stack_innermost_python(&report->stacks.items[i], false);
        model->has_own_python = stack_innermost_python(&model->stack, true);
    }
    VEC_FOREACH(each, &report->threads) {
        if (each->state == THREAD_EXITING)
            continue;
        struct job_thread *thread = VEC_PUSH(&graph->threads, by_stack[MIN(each->stack, count)]);
        thread->is = thread_ref_of(report, each);
        thread->thread = each;
        thread->wait = &each->wait;
        thread->evidence = &each->evidence;
        thread->kind = kind_of(each);
        thread->process = process;
        process->threads.count++;
    }
}

static bool runs_program(const struct job_thread *thread)
{
    return thread_has_role(thread, ROLE_PROGRAM) && thread->has_own_python;
}

static void add_tasks(struct job_process *process, struct stack_matcher *matcher)
{
    for (size_t i = 0; i < MIN(process->report->tasks.count, MAX_TASK_GROUPS); i++) {
        const struct task_group *group = &process->report->tasks.items[i];
        const struct task_evidence *evidence = &group->evidence;
        struct pattern_match matches[ROLE_COUNT];
        stack_matcher_match(matcher, process->report, &group->coroutines, matches);
        VEC_PUSH(
            &process->tasks,
            (struct job_task){group, evidence, process_find_job_thread(process, evidence->tid),
                              !group->exception &&
                                  (matches[ROLE_REQUEST].pattern || evidence->is_called_back),
                              matches[ROLE_IDLE].pattern || evidence->state == TASK_AWAITS_CLIENT,
                              matches[ROLE_CHILD].pattern});
    }
    struct pattern_match logged[ROLE_COUNT];
    stack_matcher_match(matcher, process->report, &process->report->logged_exception.traceback,
                        logged);
    process->has_logged_request = logged[ROLE_REQUEST].pattern;
    /* Starlette streams a response from a child, while the request's own task watches the client.
     */
    VEC_FOREACH(task, &process->tasks)
        VEC_FOREACH(child, &task->evidence->children)
            if (task->is_request && task->is_idle && child->id < process->tasks.count)
                process->tasks.items[child->id].is_request =
                    !process->tasks.items[child->id].group->exception;
}

static void link_processes(struct graph *graph)
{
    for (size_t i = graph->processes.count; i-- > 0;) {
        struct job_process *process = &graph->processes.items[i];
        struct job_process *parent =
            (struct job_process *)graph_find_process(graph, process->scanned->parent_pid);
        /* A pid that was reused between two readings must not make a loop. */
        if (!parent || process_descends(parent, process))
            continue;
        process->parent = parent;
        process->next_sibling = parent->first_child;
        parent->first_child = process;
    }
    VEC_FOREACH(thread, &graph->threads) {
        struct job_process *process = (struct job_process *)thread->process;
        process->threads.items = process->threads.items ?: thread;
        if (!process->main || (COMPARE(runs_program(thread), runs_program(process->main))
                                   ?: thread->thread->tid == process->scanned->pid) > 0)
            process->main = thread;
        process->is_rank |=
            thread_has_role(thread, ROLE_RANK) || thread_has_role(thread, ROLE_COLLECTIVE) ||
            thread_has_role(thread, ROLE_RENDEZVOUS) || process->report->groups.count;
    }
}

/* A launcher can link the same libraries as its ranks, or inherit a rank, but does not do both. */
static bool takes_part(const struct job_process *process)
{
    VEC_FOREACH(thread, &process->threads)
        if (thread_is_in_collective(thread) ||
            (thread_has_role(thread, ROLE_RANK) && process->main->has_python))
            return true;
    return process->report && process->report->groups.count;
}

static void compare_ranks(struct graph *graph, struct stack_matcher *matcher)
{
    rank_list ranks = {0};
    VEC_FOREACH(process, &graph->processes) {
        if (!process->main)
            continue;
        process->rank = rank_of(process->report, &process->place);
        process->is_fellow = process->is_rank && process->scanned->is_member;
        if (process->is_rank || thread_has_role(process->main, ROLE_GPU))
            rank_place_find(process->report, matcher, &process->place);
        if (process->scanned->is_member)
            VEC_PUSH(&ranks, &process->rank);
    }
    VEC_FOREACH(process, &graph->processes)
        for (const struct job_process *above = process->parent; above && process->is_rank;
             above = above->parent)
            ((struct job_process *)above)->is_fellow &= takes_part(above);
    standings_compare(&ranks);
    VEC_FREE(&ranks);
}

/* Ranks lie in one block on each node, unless MPI was told to deal them out in turn. */
static uint32_t find_departed(const rank_list *ranks, const struct identity *own)
{
    if (!own->local_rank || ranks->count >= own->local_size ||
        (ranks->count == 1 && own->local_size < own->world_size &&
         !string_equals(own->rank_variable, "RANK")))
        return NO_RANK_NUMBER;
    const uint32_t first =
        strtoul(string_or(own->rank, ""), NULL, 10) - strtoul(own->local_rank, NULL, 10);
    uint32_t next = first;
    VEC_FOREACH(rank, ranks) {
        if ((*rank)->number - first >= MIN(own->local_size, MAX_LOCAL_RANKS))
            return NO_RANK_NUMBER;
        next += (*rank)->number == next;
    }
    return next;
}

struct ranks graph_ranks(const struct graph *graph, const struct job_thread *waiter)
{
    const struct identity *own = &waiter->is.process->identity;
    struct ranks ranks = {.world_size = own->world_size, .job = identity_job_label(own)};
    bool has_unread = false;
    VEC_FOREACH(process, &graph->processes) {
        has_unread |= process->scanned->is_rank && !process->main;
        if (process == waiter->process || process->is_fellow)
            VEC_PUSH(&ranks.list, &process->rank);
    }
    VEC_SORT(&ranks.list, compare_rank_numbers);
    ranks.departed = has_unread ? NO_RANK_NUMBER : find_departed(&ranks.list, own);
    return ranks;
}

typedef VEC(struct job_thread *) thread_index; /* by tid */

static int compare_tids(const void *left, const void *right)
{
    const struct job_thread *const *a = left, *const *b = right;
    return COMPARE((*a)->thread->tid, (*b)->thread->tid);
}

static struct job_thread *find_thread(const thread_index *index, uint32_t tid)
{
    const size_t at = VEC_COUNT_BEFORE(index, each, (*each)->thread->tid < tid);
    const bool found = tid && at < index->count && index->items[at]->thread->tid == tid;
    return found ? index->items[at] : NULL;
}

static void link_threads(struct graph *graph)
{
    thread_index index = {0};
    VEC_FOREACH(thread, &graph->threads)
        VEC_PUSH(&index, thread);
    VEC_SORT(&index, compare_tids);
    VEC_FOREACH(thread, &graph->threads)
        thread->holder = find_thread(&index, thread->wait->holder_tid);
    VEC_FOREACH(id, &graph->seen->known) {
        struct job_thread *known = find_thread(&index, id->tid);
        if (known)
            known->is_known = true;
    }
    VEC_FREE(&index);
}

void graph_build(struct graph *graph, const struct observation *seen,
                 const struct stack_patterns *patterns)
{
    *graph = (struct graph){seen, .edge_count = NEW(size_t)};
    VEC_FOREACH(scanned, &seen->scanned)
        VEC_PUSH(&graph->processes, (struct job_process){scanned, .is_rank = scanned->is_rank});
    struct stack_matcher matcher = {patterns};
    VEC_FOREACH(report, &seen->processes) {
        struct job_process *process = (struct job_process *)graph_find_process(graph, report->pid);
        if (process && !process->report) {
            process->report = report;
            add_threads(graph, process, &matcher);
        }
    }
    link_processes(graph);
    link_threads(graph);
    VEC_FOREACH(process, &graph->processes)
        if (process->main)
            add_tasks(process, &matcher);
    compare_ranks(graph, &matcher);
    graph->releasers = alloc_zeroed(graph->threads.count + 1, sizeof(struct releasers));
}

void graph_clear(struct graph *graph)
{
    for (size_t i = 0; i < graph->threads.count; i++)
        VEC_FREE(&graph->releasers[i].list);
    free(graph->releasers);
    free(graph->edge_count);
    VEC_FOREACH(process, &graph->processes) {
        free(process->place.call);
        VEC_FREE(&process->tasks);
    }
    VEC_FREE(&graph->processes);
    VEC_FREE(&graph->threads);
}
