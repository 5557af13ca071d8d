#include "service/slow/sampled.h"

#include "base/alloc.h"
#include "base/log.h"
#include "base/shares.h"
#include "diagnose/slow/blame.h"
#include "diagnose/slow/compare.h"
#include "diagnose/slow/last_minutes.h"
#include "diagnose/slow/thresholds.h"
#include "service/publish/publisher.h"

#define MAX_SAMPLERS 128
#define MAX_SAMPLERS_PER_USER 64
#define MAX_KEPT 1024 /* histories */
#define STARTS_PER_SCAN 16
#define SHORTEST_INTERVAL (20 * MILLISECOND)
#define SHORTEST_SLICE (250 * MILLISECOND)
#define LONGEST_INTERVAL SECOND
#define LONGEST_REPORT (6 * SECOND)
#define AGE_WORTH_A_SAMPLER (2 * SECOND)
#define GROWTH_WORTH_A_SAMPLER (256 * MIB)
#define IDLE_SLICES 2
#define LONGEST_REST_IN_SLICES 128
#define TIME_TO_REPORT_AN_END MINUTE

struct sampled {
    const struct parts *parts;
    VEC(struct sampled_process *) all; /* by pid; ended ones too */
    struct shares running;
    uint64_t slice_length;
    size_t starts_left;
};

uint64_t sampled_slice_length(const struct config *config)
{
    const uint64_t stall_after =
        config_stall_after(config) ?: STALL_AFTER_IN_HANG_AFTERS * config->hang_after;
    return MAX(stall_after / SLICES_IN_STALL_AFTER, SHORTEST_SLICE);
}

static size_t position_of(const struct sampled *sampled, uint32_t pid)
{
    return VEC_COUNT_BEFORE(&sampled->all, each, (*each)->sample.header.pid < pid);
}

/* The newest that has this pid, or NULL. */
static struct sampled_process *find_pid(const struct sampled *sampled, uint32_t pid)
{
    const size_t at = position_of(sampled, pid);
    return at < sampled->all.count && sampled->all.items[at]->sample.header.pid == pid
               ? sampled->all.items[at]
               : NULL;
}

struct sampled_process *sampled_find(const struct sampled *sampled,
                                     const struct watched_process *process)
{
    struct sampled_process *found = find_pid(sampled, process->pid);
    return found && process_sample_is_same(&found->sample, &process->sample) ? found : NULL;
}

/* One that stops again and again rests for ever longer. */
static void stop(struct sampled_process *process)
{
    if (!process->feed)
        return;
    feed_drain(process->feed);
    feed_close(TAKE(process->feed));
    shares_subtract(&process->owner->running, process->sample.uid, 1);
    const uint64_t length = process->owner->slice_length;
    process->rest = process->history.fresh > FEWEST_SLICES
                        ? length
                        : MIN(MAX(4 * process->rest, 2 * length), LONGEST_REST_IN_SLICES * length);
    process->stopped_at = clock_monotonic();
    history_break(&process->history);
}

static void on_report(void *context, struct timeline *report)
{
    struct sampled_process *process = context;
    if (!report) {
        stop(process);
        return;
    }
    if (report->failure)
        log_debug("pid %u is not sampled: %s", process->sample.header.pid, report->failure);
    if (report->slices.count != 1)
        return;
    report->slices.items->ended_at = clock_monotonic();
    slice_mark_waits(report->slices.items, &process->waits);
    history_add(&process->history, report->slices.items, process->owner->slice_length);
}

static void start(struct sampled_process *process, const struct watched_process *watched)
{
    struct sampled *sampled = process->owner;
    const uint64_t length = sampled->slice_length;
    sampled->starts_left--;
    process->tid = watched->looks.program_tid;
    process->stopped_at = clock_monotonic();
    process->feed =
        feed_open(sampled->parts, watched,
                  (struct sampling){
                      MIN(MAX(length / SAMPLES_IN_A_SLICE, SHORTEST_INTERVAL), LONGEST_INTERVAL),
                      length / howmany(length, LONGEST_REPORT), .is_endless = true},
                  on_report, process);
    if (process->feed)
        shares_add(&sampled->running, watched->sample.uid, 1);
}

static const struct watched_thread *working_thread(const struct watched_process *watched)
{
    return table_find_thread(watched, watched->looks.program_tid) ?: table_main_thread(watched);
}

/* The main thread may only wait for the one that does the work. */
static bool is_active(const struct watched_process *watched, uint64_t length, uint64_t now)
{
    const struct watched_thread *working = working_thread(watched);
    if (!working || watched->is_paused)
        return false;
    VEC_FOREACH(thread, &watched->threads)
        if ((thread == working || !working->is_timed) && thread->ran_at + length >= now)
            return true;
    return false;
}

/* After a rest, progress is a better reason than a mere wake. */
static bool is_due(const struct sampled_process *process, const struct watched_process *watched,
                   uint64_t length, uint64_t now)
{
    if (!is_active(watched, length, now) ||
        now < watched->sample.start_ns / 1000 + AGE_WORTH_A_SAMPLER)
        return false;
    return !process ||
           now >= process->stopped_at +
                      process->rest /
                          (working_thread(watched)->progressed_at > process->stopped_at ? 4 : 1);
}

static void keep_sampling(struct sampled *sampled, const struct watched_process *watched,
                          bool is_worker, uint64_t now)
{
    struct sampled_process *process = sampled_find(sampled, watched);
    const uint32_t uid = watched->sample.uid;
    if (process && process->feed && process->tid != watched->looks.program_tid) {
        stop(process);
        process->rest = 0;
    }
    if (!(process && process->feed) && sampled->starts_left &&
        sampled->running.total < MAX_SAMPLERS &&
        shares_of(&sampled->running, uid) < MAX_SAMPLERS_PER_USER &&
        (process || sampled->all.count < MAX_KEPT) &&
        is_due(process, watched, sampled->slice_length, now)) {
        if (!process) {
            process = *VEC_INSERT(&sampled->all, position_of(sampled, watched->pid),
                                  NEW(struct sampled_process));
            *process = (struct sampled_process){sampled, watched->sample,
                                                .history.timeline.pid = watched->pid};
        }
        start(process, watched);
    }
    if (process) {
        process->job_key = watched->job_key;
        process->is_worker = is_worker;
        process->wanted_in = sampled->parts->table->scan;
    }
}

/* A job's work is done by its ranks, or else by those that use a GPU, or else by the first process
 * that does not just wait. Any other member is sampled once it has grown much, since it may be the
 * next that is killed. */
static void choose(struct sampled *sampled, const struct job *job, uint64_t now)
{
    const struct table *table = sampled->parts->table;
    bool has_ranks = false, has_gpu = false, has_stake = sampled->parts->watches_one_command;
    uint32_t first = 0;
    VEC_FOREACH(member, &job->members) {
        if (!first && is_active(*member, sampled->slice_length, now))
            first = (*member)->pid;
        has_ranks |= process_is_rank(table, *member);
        has_gpu |= process_has_own_gpu(table, *member);
        has_stake |= process_stake(*member) != NULL;
    }
    VEC_FOREACH(member, &job->members) {
        const struct watched_process *watched = *member;
        const bool is_worker =
            has_ranks ? process_is_rank(table, watched)
            : has_gpu ? process_has_own_gpu(table, watched)
                      : watched->pid == first && !job->members.items[0]->looks.is_server;
        if ((has_ranks || has_stake) && watched->is_job && !watched->is_ignored &&
            !watched->has_crashed &&
            (is_worker ||
             watched->resident_bytes >= watched->least_resident_bytes + GROWTH_WORTH_A_SAMPLER))
            keep_sampling(sampled, watched, is_worker, now);
    }
}

static void remove_process(struct sampled *sampled, size_t index)
{
    struct sampled_process *process = sampled->all.items[index];
    stop(process);
    history_clear(&process->history);
    time_spent_clear(&process->waits);
    free(process->slowness);
    free(process);
    VEC_REMOVE(&sampled->all, index);
}

void sampled_mark_exit(struct sampled *sampled, const struct watched_process *watched)
{
    struct sampled_process *process = sampled_find(sampled, watched);
    if (process) {
        stop(process);
        process->ended_at = clock_monotonic();
    }
}

void sampled_tick(struct sampled *sampled, uint64_t now)
{
    const struct parts *parts = sampled->parts;
    const uint64_t length = parts->config->sample_jobs ? sampled_slice_length(parts->config) : 0;
    while (length != sampled->slice_length && sampled->all.count)
        remove_process(sampled, sampled->all.count - 1);
    sampled->slice_length = length;
    sampled->starts_left = STARTS_PER_SCAN;
    for (size_t i = 0; length && i < parts->jobs->list.count; i++)
        choose(sampled, parts->jobs->list.items[i], now);
    for (size_t i = sampled->all.count; i-- > 0;) {
        struct sampled_process *process = sampled->all.items[i];
        if (process->wanted_in != parts->table->scan ||
            history_is_idle(&process->history, IDLE_SLICES))
            stop(process);
        if (!process->ended_at && !table_find_same(parts->table, &process->sample))
            process->ended_at = now;
        if (process->ended_at && now > process->ended_at + TIME_TO_REPORT_AN_END)
            remove_process(sampled, i);
    }
}

static bool tells_of_a_failure(const struct incident *incident)
{
    return incident->kind == INCIDENT_HANG || incident->kind == INCIDENT_CRASH ||
           incident->kind == INCIDENT_KILL || incident->kind == INCIDENT_EXCEPTION ||
           incident->kind == INCIDENT_EXIT;
}

/* A later process with the same pid may be of another job or user. */
static void on_incident(void *context, struct incident *incident)
{
    const struct process *subject = incident_subject(incident);
    struct sampled_process *process = find_pid(context, subject->pid);
    AUTO_FREE char *job_id = process ? job_id_of(process->job_key) : NULL;
    if (!process || !tells_of_a_failure(incident) || incident->before || incident->memory ||
        !string_equals(subject->identity.job_id, job_id) || subject->uid != process->sample.uid ||
        subject->is_privileged != process->sample.is_privileged)
        return;
    feed_drain(process->feed);
    const uint64_t now = clock_monotonic();
    struct timeline whole = history_whole(&process->history);
    diagnose_last_minutes(incident, &whole, now - MIN(now, incident->duration_ms * MILLISECOND));
    VEC_FREE(&whole.slices);
}

void sampled_complete_row(const struct sampled *sampled, const struct watched_process *watched,
                          struct node_row *row)
{
    const struct sampled_process *process = sampled_find(sampled, watched);
    if (!process)
        return;
    AUTO(slice_clear) struct slice latest = timeline_latest(&process->history.timeline, 1);
    slice_merge(&latest, &process->history.open);
    if (process->feed) {
        row->state = MAX(row->state, latest.loops.count ? ROW_WORKING : ROW_IDLE);
        row->input_permille = (uint32_t)(slice_share(&latest, USE_INPUT) * 1000);
        row->ranks_permille = (uint32_t)(slice_share(&latest, USE_RANKS) * 1000);
    }
    if (row->state <= ROW_WORKING && process->slowness) {
        row->state = ROW_SLOW;
        row->reason = string_copy(process->slowness);
        row->is_blamed = true;
    }
    if (row->state <= ROW_SLOW && process->history.stepped_at) {
        /* Its sampler reports only every few seconds. */
        const uint64_t age = latest.ended_at - process->history.stepped_at;
        row->progress_age_ms = MIN(
            row->progress_age_ms,
            (process->feed ? age : clock_monotonic() - process->history.stepped_at) / MILLISECOND);
    }
    AUTO_FREE char *path = blame_slice_mostly(&latest);
    row->own_line = row->own_line ?: path_own_line(path);
}

uint64_t sampled_cpu_time(const struct sampled *sampled)
{
    uint64_t time = 0;
    VEC_FOREACH(process, &sampled->all)
        time += feed_cpu_time((*process)->feed);
    return time;
}

struct sampled *sampled_new(const struct parts *parts)
{
    struct sampled *sampled = NEW(struct sampled);
    sampled->parts = parts;
    publisher_set_editor(parts->publisher, EDITOR_OF_HISTORY, on_incident, sampled);
    return sampled;
}

void sampled_free(struct sampled *sampled)
{
    publisher_set_editor(sampled->parts->publisher, EDITOR_OF_HISTORY, NULL, NULL);
    while (sampled->all.count)
        remove_process(sampled, sampled->all.count - 1);
    VEC_FREE(&sampled->all);
    shares_clear(&sampled->running);
    free(sampled);
}
