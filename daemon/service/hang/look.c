#include "service/hang/look.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "service/hang/scanned.h"

#define MAX_ENDS 1000000
#define MAX_LIST_IN_THREAD 256
#define NEW_THREADS_ALLOWED 1024
#define SMALLEST_ROUND 4
#define MAX_RETRIES 5
#define CHANNEL_PATIENCE (15 * SECOND)
/* Starting a worker costs the daemon something too. */
#define LEAST_COST MILLISECOND
/* A longer report would hold up the event loop for more than 10 ms. */
#define LONG_REPORT (256 * KIB)

struct reading {
    struct look *look;
    struct process_sample sample;
    struct process report;
};

static bool read_round(struct look *look, const id_list *pids, size_t limit);

static void forget_readings(struct look *look)
{
    VEC_FOREACH(reading, &look->readings) {
        process_clear(&(*reading)->report);
        free(*reading);
    }
    VEC_FREE(&look->readings);
}

/* For `mlmon top`: a system call alone cannot tell a mutex from an idle pool's futex. */
static void remember_lock_waiter(struct watched_process *watched, const struct process *report)
{
    const struct thread *longest = NULL;
    VEC_FOREACH(thread, &report->threads)
        if ((thread->wait.kind == WAIT_MUTEX || thread->wait.kind == WAIT_RWLOCK) &&
            thread->wait.holder_tid && (!longest || thread->motion_ms > longest->motion_ms))
            longest = thread;
    if (longest)
        table_remember(watched, &watched->looks.lock_waiter, longest->tid,
                       string_format("thread %u wants a lock held by thread %u", longest->tid,
                                     longest->wait.holder_tid));
}

/* The loop's work grows with the square of these, and a job can mislead its worker. */
static bool is_believable(const struct process *report, const struct watched_process *watched)
{
    VEC_FOREACH(group, &report->tasks) {
        const struct task_evidence *evidence = &group->evidence;
        if (MAX(MAX(evidence->releasers.count, evidence->sharers.count),
                MAX(evidence->threads.count, evidence->children.count)) > MAX_TASK_GROUPS)
            return false;
    }
    VEC_FOREACH(thread, &report->threads) {
        const struct evidence *evidence = &thread->evidence;
        if (MAX(MAX(evidence->channels.count, evidence->held_semaphores.count),
                MAX(evidence->releasers.count, evidence->sharers.count)) > MAX_LIST_IN_THREAD)
            return false;
    }
    return report->tasks.count <= MAX_TASK_GROUPS &&
           report->threads.count <= 2 * watched->threads.count + NEW_THREADS_ALLOWED;
}

static void add_report(struct look *look, struct reading *reading, bool has_channels, uint64_t now)
{
    const struct parts *parts = look->parts;
    struct watched_process *watched = table_find_same(parts->table, &reading->sample);
    if (!watched || watched->has_crashed)
        return;
    if (!is_believable(&reading->report, watched)) {
        AUTO(process_clear)
        struct process refused = {.pid = watched->pid, .uid = watched->sample.uid};
        SWAP(reading->report, refused);
        log_warning("the report on pid %u is too large to be true, and is not used", watched->pid);
    }
    struct process *report = VEC_PUSH(&look->seen.processes, TAKE(reading->report));
    identities_complete_report(parts->identities, watched, parts->config->hang_after, report);
    remember_lock_waiter(watched, report);
    VEC_FOREACH(thread, &report->threads) {
        /* Or a worker could have any process read. */
        VEC_FOREACH(channel, &thread->evidence.channels)
            VEC_FREE(&channel->peers);
        const struct traffic traffic =
            has_channels
                ? channel_map_resolve(parts->channel_map, report->pid, thread, &look->ends_left)
                : (struct traffic){0};
        progress_measure(look->progress, watched, report, thread, traffic,
                         STALL_AFTER_IN_HANG_AFTERS * parts->config->hang_after, now);
    }
}

static void remember_uses(const struct look *look)
{
    VEC_FOREACH(use, &look->verdict.uses) {
        struct watched_process *watched = table_find(look->parts->table, use->pid);
        if (!watched)
            continue;
        watched->looks.program_tid = use->program_tid;
        watched->looks.is_server = use->is_server;
        watched->looks.native_listeners = use->is_server ? 0 : watched->looks.clients.listeners;
    }
}

/* Each round reads as many again, so progress that is found early spares the rest. */
static void judge(struct look *look, bool has_channels)
{
    const struct parts *parts = look->parts;
    const uint64_t now = clock_monotonic(), cpu_before = clock_cpu();
    look->channels_asked_at = 0;
    progress_tick(look->progress, parts->table, now);
    VEC_FOREACH(reading, &look->readings)
        add_report(look, *reading, has_channels, now);
    forget_readings(look);
    hang_verdict_clear(&look->verdict);
    const struct watched_process *first = table_find_same(parts->table, &look->first);
    if (first) {
        VEC_FOREACH(process, &parts->table->processes)
            if (has_channels && first->job_key && (*process)->job_key == first->job_key)
                channel_map_list_peers(parts->channel_map, (*process)->pid, &look->connected);
        scanned_add(parts, first, &look->connected, &look->seen, now);
        diagnose_hang(&look->seen, &parts->config->rules, &look->verdict);
        remember_uses(look);
        look->cost += clock_cpu() - cpu_before;
    }
    const size_t read = look->seen.processes.count;
    const size_t room = MAX_PROCESSES_READ - MIN(read, MAX_PROCESSES_READ);
    if (!read_round(look, &look->verdict.unread, MIN(MAX(read, SMALLEST_ROUND), room)))
        look->done(look->context);
}

static void on_channels(void *look)
{
    if (!((struct look *)look)->parts->is_stopping)
        judge(look, true);
}

static bool wants_channels(const struct look *look)
{
    VEC_FOREACH(reading, &look->readings)
        VEC_FOREACH(thread, &(*reading)->report.threads)
            VEC_FOREACH(channel, &thread->evidence.channels)
                if (channel_needs_map(channel) && !(look->seen.is_glance && thread->wait.timed))
                    return true;
    return false;
}

static void mark_failure(struct reading *reading, const struct worker_result *result)
{
    struct watched_process *watched =
        table_find_same(reading->look->parts->table, &reading->sample);
    if (!watched)
        return;
    if (!result->failure || result->error == -ESRCH) {
        watched->looks.failed_looks = 0;
        return;
    }
    if (watched->looks.failed_looks++ == 0)
        log_warning("the worker that looks at pid %u %s", watched->pid, result->failure);
    reading->look->needs_retry |= watched->looks.failed_looks <= MAX_RETRIES;
}

static void finish_reading(struct reading *reading, bool has_report)
{
    struct look *look = reading->look;
    look->pending--;
    if (look->parts->is_stopping)
        return;
    if (!has_report)
        VEC_PUSH(&look->failed, (struct id){reading->sample.header.pid});
    if (look->pending)
        return;
    if (!wants_channels(look)) {
        judge(look, false);
        return;
    }
    look->channels_asked_at = clock_monotonic();
    channel_map_request(look->parts->channel_map, on_channels, look);
}

struct parsing {
    struct reading *reading;
    char *json;
    struct process report;
    bool has_report;
};

static void parse(void *context)
{
    struct parsing *parsing = context;
    AUTO_FREE char *json = TAKE(parsing->json);
    parsing->has_report =
        worker_result_to_process(&(struct worker_result){json, strlen(json)}, &parsing->report);
}

static void on_parsed(void *context)
{
    AUTO_FREE struct parsing *parsing = context;
    parsing->reading->report = parsing->report;
    finish_reading(parsing->reading, parsing->has_report);
}

static void on_read(void *context, const struct worker_result *result)
{
    struct reading *reading = context;
    struct look *look = reading->look;
    if (look->parts->is_stopping) {
        finish_reading(reading, false);
        return;
    }
    /* If the process has ended, the worker may have read another that was given its pid. */
    probes_drain(look->parts->probes);
    look->cost += MAX(result->cost, LEAST_COST);
    mark_failure(reading, result);
    if (result->failure || result->length < LONG_REPORT) {
        finish_reading(reading, worker_result_to_process(result, &reading->report));
        return;
    }
    const struct parsing parsing = {reading, string_copy_n(result->report, result->length)};
    blocking_calls_run(look->parts->blocking_calls, parse, on_parsed,
                       alloc_copy(&parsing, sizeof(parsing)));
}

static bool is_being_read(const struct look *look, uint32_t pid)
{
    VEC_FOREACH(reading, &look->readings)
        if ((*reading)->sample.header.pid == pid)
            return true;
    return false;
}

static bool read_round(struct look *look, const id_list *pids, size_t limit)
{
    const struct parts *parts = look->parts;
    VEC_FOREACH(id, pids) {
        const struct watched_process *watched = table_find(parts->table, id->id);
        if (look->pending == limit)
            break;
        if (!watched || watched->has_crashed || is_being_read(look, watched->pid))
            continue;
        struct reading *reading = *VEC_PUSH(&look->readings, NEW(struct reading));
        *reading = (struct reading){look, watched->sample};
        look->pending++;
        snapshot_requests_submit(
            parts->snapshot_requests, parts->workers, watched,
            &(struct worker_request){.task = look->seen.is_glance ? TASK_GLANCE : TASK_EXAMINE,
                                     .uid = watched->sample.uid,
                                     .done = on_read,
                                     .context = reading});
    }
    return look->pending > 0;
}

bool look_begin(struct look *look, const id_list *pids)
{
    look->ends_left = MAX_ENDS;
    return read_round(look, pids, MAX_PROCESSES_READ);
}

void look_tick(struct look *look, uint64_t now)
{
    if (!look->channels_asked_at || now < look->channels_asked_at + CHANNEL_PATIENCE)
        return;
    channel_map_cancel(look->parts->channel_map, look);
    judge(look, false);
}

void look_clear(struct look *look)
{
    if (look->channels_asked_at)
        channel_map_cancel(look->parts->channel_map, look);
    forget_readings(look);
    observation_clear(&look->seen);
    hang_verdict_clear(&look->verdict);
    VEC_FREE(&look->failed);
    VEC_FREE(&look->connected);
    *look = (struct look){0};
}
