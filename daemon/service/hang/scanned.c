#include "service/hang/scanned.h"

#include <sys/wait.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "model/signals.h"
#include "service/hang/open_hangs.h"
#include "service/process/jobs.h"

#define MAX_DEPTH 32
#define MAX_SEARCHES 1024

/* A shared lock names its owner as the job's namespace numbers it. That is our number too, unless
 * the job has a namespace of its own; then only what has been read can be searched. */
static void find_owner(const struct table *table, const struct observation *seen,
                       struct thread *waiter)
{
    struct wait *wait = &waiter->wait;
    VEC_FOREACH(process, &seen->processes)
        VEC_FOREACH(thread, &process->threads)
            if (waiter->own_tid && thread->own_tid == wait->holder_own_id &&
                thread->state != THREAD_EXITING)
                wait->holder_pid = process->pid, wait->holder_tid = thread->tid;
    if (waiter->own_tid)
        return;
    VEC_FOREACH(process, &table->processes) {
        const struct watched_thread *thread = table_find_thread(*process, wait->holder_own_id);
        if (thread && thread->state != THREAD_EXITING)
            wait->holder_pid = (*process)->pid, wait->holder_tid = thread->tid;
    }
    wait->holder_is_gone = !wait->holder_tid;
}

static void find_holders(const struct table *table, struct observation *seen)
{
    size_t searches = 0;
    VEC_FOREACH(process, &seen->processes)
        VEC_FOREACH(thread, &process->threads)
            if (thread->wait.shared && thread->wait.holder_own_id && !thread->wait.holder_tid &&
                !thread->wait.holder_is_gone && searches++ < MAX_SEARCHES)
                find_owner(table, seen, thread);
}

bool process_is_foreground(const struct table *table, const struct watched_process *process,
                           const struct watched_process *first)
{
    return first->job_key && process->job_key == first->job_key &&
           (process == first || process_is_rank(table, process));
}

static int compare_ids(const void *left, const void *right)
{
    return COMPARE(((const struct id *)left)->id, ((const struct id *)right)->id);
}

static bool is_among(const id_list *sorted, uint64_t id)
{
    return VEC_SEARCH(sorted, &(struct id){id}, compare_ids) != NULL;
}

/* All lists are sorted. */
struct surroundings {
    id_list read, awaited;
    id_list servers; /* at the other end of a request */
    id_list peers;   /* at the other end of any connection */
    id_list jobs;    /* the keys of this job, and of those of both */
};

static bool descends_from(const struct table *table, const struct watched_process *process,
                          uint32_t pid)
{
    for (int i = 0; i < MAX_DEPTH && process && process->pid != pid; i++)
        process = table_find(table, process->sample.parent_pid);
    return process && process->pid == pid;
}

/* A notebook's server or a supervisor has started this job among many that are nothing to it. */
static void add_peer(const struct table *table, const struct watched_process *first, uint32_t pid,
                     id_list *list, id_list *jobs)
{
    const struct watched_process *peer = table_find(table, pid);
    if (!peer || peer->is_daemon_or_above || (peer->job_key && descends_from(table, first, pid)))
        return;
    VEC_PUSH(list, (struct id){pid});
    if (peer->job_key)
        VEC_PUSH(jobs, (struct id){peer->job_key});
}

static void list_surroundings(const struct table *table, const struct watched_process *first,
                              const id_list *connected, const struct observation *seen,
                              struct surroundings *around)
{
    if (first->job_key)
        VEC_PUSH(&around->jobs, (struct id){first->job_key});
    VEC_FOREACH(id, connected)
        add_peer(table, first, id->id, &around->peers, &around->jobs);
    VEC_FOREACH(report, &seen->processes) {
        VEC_PUSH(&around->read, (struct id){report->pid});
        VEC_FOREACH(thread, &report->threads) {
            VEC_PUSH(&around->awaited, (struct id){thread->wait.holder_pid});
            VEC_FOREACH(channel, &thread->evidence.channels)
                VEC_FOREACH(peer, &channel->peers) {
                    VEC_PUSH(&around->awaited, *peer);
                    if (channel->kind == CHANNEL_CLIENT && id_list_has(connected, peer->id))
                        add_peer(table, first, peer->id, &around->servers, &around->jobs);
                }
        }
    }
    id_list *const lists[] = {&around->read, &around->awaited, &around->servers, &around->peers,
                              &around->jobs};
    ARRAY_FOREACH(list, lists)
        VEC_SORT(*list, compare_ids);
}

/* A peer that is no job, such as Ray's raylet, matters for the jobs that it has started. */
static bool is_nearby(const struct table *table, const struct watched_process *process,
                      const struct surroundings *around)
{
    const bool is_in_job = process->job_key != 0;
    for (int i = 0; i < MAX_DEPTH && process; i++) {
        if (is_among(&around->jobs, process->job_key) || is_among(&around->servers, process->pid) ||
            (is_in_job && is_among(&around->peers, process->pid)))
            return true;
        process = table_find(table, process->sample.parent_pid);
    }
    return false;
}

/* No report shows another user's process, or one that the user could not have traced. */
static struct scanned_process describe(const struct parts *parts,
                                       const struct watched_process *process,
                                       const struct watched_process *first, uint64_t now)
{
    const struct watched_thread *main = table_main_thread(process);
    uint64_t busy_at = 0;
    bool has_spinner = false, may_be_at_task = false;
    VEC_FOREACH(thread, &process->threads) {
        const enum motion motion = motion_of(thread, 0).motion;
        busy_at = MAX(busy_at, thread->busy_at);
        has_spinner |= motion == MOTION_SPINNING;
        may_be_at_task |=
            (thread == main && thread->is_timed && motion == MOTION_BLOCKED) ||
            thread->progressed_at + STALL_AFTER_IN_HANG_AFTERS * parts->config->hang_after > now;
    }
    return (struct scanned_process){
        .pid = process->pid,
        .parent_pid = process->sample.parent_pid,
        .is_member = process == first || (first->job_key && process->job_key == first->job_key),
        .is_foreground = process_is_foreground(parts->table, process, first),
        .is_rank = first->job_key && process->job_key == first->job_key &&
                   process_is_rank(parts->table, process),
        .has_spinner = has_spinner,
        .has_own_gpu = process_has_own_gpu(parts->table, process),
        .may_be_at_task = may_be_at_task && process->is_job,
        .is_foreign = process->sample.uid != first->sample.uid || process->is_ignored ||
                      process->has_crashed ||
                      (process->sample.is_privileged && !first->sample.is_privileged),
        .is_paused = process->is_paused,
        .catches_termination = process->catches_termination,
        .terminal_stop = table_terminal_stop(process) ? signal_name(process->stop_signal) : NULL,
        .age_ms = (now - MIN(now, process->sample.start_ns / 1000)) / MILLISECOND,
        /* One that is dumping core is on its way out. */
        .progress_age_ms =
            main && !process->has_crashed ? (now - MIN(now, main->progressed_at)) / MILLISECOND : 0,
        .busy_age_ms = busy_at ? (now - MIN(now, busy_at)) / MILLISECOND : NEVER_MS,
    };
}

static void add_processes(const struct parts *parts, const struct watched_process *first,
                          const id_list *connected, struct observation *seen, uint64_t now)
{
    struct surroundings around = {0};
    list_surroundings(parts->table, first, connected, seen, &around);
    VEC_FOREACH(each, &parts->table->processes) {
        const struct watched_process *process = *each;
        const bool is_near = is_nearby(parts->table, process, &around);
        /* A zombie has no code; nor has one that is stuck in its exit, which may have been read. */
        if (is_among(&around.read, process->pid) ||
            (process->sample.code_pages && (is_near || is_among(&around.awaited, process->pid) ||
                                            is_among(&around.read, process->sample.parent_pid))))
            VEC_PUSH(&seen->scanned, describe(parts, process, first, now))->is_nearby = is_near;
    }
    id_list *const lists[] = {&around.read, &around.awaited, &around.servers, &around.peers,
                              &around.jobs};
    ARRAY_FOREACH(list, lists)
        VEC_FREE(*list);
}

static const char *find_stake(const struct parts *parts, uint64_t job_key)
{
    VEC_FOREACH(each, &parts->table->processes) {
        const struct watched_process *process = *each;
        if (!job_key || process->job_key != job_key)
            continue;
        if (process_stake(process) || parts->watches_one_command)
            return process_stake(process) ?: "the operator has named it";
    }
    return NULL;
}

static struct loss loss_of(const struct lost_worker *worker, uint64_t now)
{
    return (struct loss){
        .id = worker->pid,
        .pid = worker->parent_pid,
        .signal = WIFSIGNALED(worker->status) ? signal_name(WTERMSIG(worker->status)) : NULL,
        .exit_code = WEXITSTATUS(worker->status),
        .age_ms = (now - MIN(now, worker->time)) / MILLISECOND,
    };
}

static void add_memory(const struct job *job, struct observation *seen, uint64_t now)
{
    VEC_FOREACH(loss, &job->losses)
        VEC_PUSH(&seen->losses, loss_of(loss, now));
    if (job->finished.pid)
        seen->finished = loss_of(&job->finished, now);
    VEC_FOREACH(wait, &job->past_waits)
        VEC_PUSH(&seen->past_waits, *wait);
}

static void add_ended_threads(const struct parts *parts, struct observation *seen, uint64_t now)
{
    VEC_FOREACH(report, &seen->processes) {
        const struct watched_process *process = table_find(parts->table, report->pid);
        const struct ended_thread ended =
            life_ended_thread(parts->probes->life, process ? process->sample.start_ns : 0);
        if (ended.tid)
            VEC_PUSH(&seen->losses,
                     (struct loss){ended.tid, report->pid, .is_thread = true,
                                   .age_ms = (now - MIN(now, ended.time_ns / 1000)) / MILLISECOND});
        const struct thread_exception *raised = &report->thread_exception;
        if (raised->type)
            VEC_PUSH(&seen->losses, (struct loss){raised->tid, report->pid, .is_thread = true,
                                                  .exception = string_copy(raised->type),
                                                  .age_ms = raised->age_ms});
    }
}

void scanned_add(const struct parts *parts, const struct watched_process *first,
                 const id_list *connected, struct observation *seen, uint64_t now)
{
    find_holders(parts->table, seen);
    const struct open_hang *of_tasks = open_hangs_find_of_tasks(parts->open_hangs, first->job_key);
    struct observation complete = {
        .hang_after_ms = parts->config->hang_after / MILLISECOND,
        .stall_after_ms = config_stall_after(parts->config) / MILLISECOND,
        .root_pid = first->pid,
        .is_job = first->job_key != 0,
        .is_glance = seen->is_glance,
        .wants_explanation = seen->wants_explanation,
        .stake = string_copy(find_stake(parts, first->job_key)),
        .has_open_alarm =
            open_hangs_cover(parts->open_hangs, first->job_key ?: job_key_from(first)),
        .open_cause = of_tasks ? string_copy(of_tasks->incident.cause) : NULL,
        .open_ms = of_tasks ? (now - MIN(now, of_tasks->began_at)) / MILLISECOND : 0,
    };
    SWAP(complete.processes, seen->processes);
    SWAP(complete.noted, seen->noted);
    observation_clear(seen);
    *seen = complete;

    const struct job *job = jobs_find(parts->jobs, first->job_key);
    add_processes(parts, first, connected, seen, now);
    if (job)
        add_memory(job, seen, now);
    add_ended_threads(parts, seen, now);
    open_hangs_list_culprits(parts->open_hangs, &seen->known);
}
