#include "service/crash/peers.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "service/process/jobs.h"

#define MAX_PEERS 16
/* The ranks that have waited time out together, and the first one's report is enough. */
#define TIME_BETWEEN_READINGS (10 * SECOND)

struct reading {
    const struct parts *parts;
    struct death *death;
    struct process_sample sample;
    void (*done)(void *context);
    void *context;
};

static void on_read(void *context, const struct worker_result *result)
{
    AUTO_FREE struct reading *reading = context;
    const struct parts *parts = reading->parts;
    AUTO(process_clear) struct process report = {0};
    struct watched_process *watched =
        parts->is_stopping ? NULL : table_find_same(parts->table, &reading->sample);
    if (worker_result_to_process(result, &report) && report.threads.count) {
        process_identify(&report, &reading->sample);
        if (watched)
            identities_complete_report(parts->identities, watched, parts->config->hang_after,
                                       &report);
        VEC_PUSH(&reading->death->peers, TAKE(report));
    }
    reading->done(reading->context);
}

/* Under mp.spawn, a rank is known only as a sibling. */
static bool may_be_peer(const struct table *table, const struct death *death,
                        const struct watched_process *process)
{
    const struct process_sample *dead = &death->head.process.sample;
    return process->job_key && process->job_key == death->remains.job_key &&
           process->pid != dead->header.pid && process->is_job && !process->has_crashed &&
           !process->is_ignored &&
           (process_is_rank(table, process) || process->sample.parent_pid == dead->parent_pid);
}

/* Only Python's frames and the groups are read, since there is about a tenth of a second. */
size_t peers_read(const struct parts *parts, struct death *death, void (*done)(void *context),
                  void *context)
{
    const uint64_t now = clock_monotonic();
    size_t count = 0;
    if (!death->may_have_timed_out || death_is_kill(death))
        return 0;
    VEC_FOREACH(each, &parts->table->processes) {
        struct watched_process *process = *each;
        if (count == MAX_PEERS || !may_be_peer(parts->table, death, process) ||
            now < process->read_as_peer_at + TIME_BETWEEN_READINGS)
            continue;
        process->read_as_peer_at = now;
        count++;
        const struct reading reading = {parts, death, process->sample, done, context};
        snapshot_requests_submit(
            parts->snapshot_requests, parts->workers, process,
            &(struct worker_request){.task = TASK_PYTHON_DUMP,
                                     .uid = process->sample.uid,
                                     .is_urgent = true,
                                     .done = on_read,
                                     .context = alloc_copy(&reading, sizeof(reading))});
    }
    return count;
}
