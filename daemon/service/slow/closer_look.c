#include "service/slow/closer_look.h"

#include "base/alloc.h"
#include "diagnose/slow/compare.h"

#define MAX_WORKERS 16
#define MAX_HELPERS 8
#define SAMPLES 150
#define SHORTEST_LOOK SECOND
#define TIME_TO_NAME (15 * SECOND)
#define STARVED_SHARE 0.1
/* A line that both computes and waits, as backward() does, still differs only by its wait. */
#define WAITING_SHARE 0.25
#define MAX_WAITS 64

struct reading {
    struct feed *feed; /* NULL once it has ended */
    timeline_list *results;
    bool has_answered;
};

static uint64_t length_of(const struct config *config)
{
    return MAX(sampled_slice_length(config), SHORTEST_LOOK);
}

static void on_report(void *context, struct timeline *report)
{
    struct reading *reading = context;
    if (!report)
        feed_close(TAKE(reading->feed));
    else if (!reading->has_answered)
        VEC_PUSH(reading->results, TAKE(*report));
    reading->has_answered = true;
}

static void read_process(struct closer_look *look, const struct parts *parts,
                         const struct watched_process *process, bool is_worker)
{
    const uint64_t length = length_of(parts->config);
    struct reading *reading = *VEC_PUSH(&look->readings, NEW(struct reading));
    reading->results = is_worker ? &look->workers : &look->helpers;
    reading->feed = feed_open(
        parts, process, (struct sampling){length / SAMPLES, length, .wants_native = is_worker},
        on_report, reading);
}

static const struct sampled_process *find_most_starved(const sampled_list *workers)
{
    const struct sampled_process *found = NULL;
    double largest = STARVED_SHARE;
    VEC_FOREACH(worker, workers) {
        AUTO(slice_clear) struct slice latest = timeline_latest(&(*worker)->history.timeline, 4);
        if (slice_share(&latest, USE_INPUT) > largest) {
            largest = slice_share(&latest, USE_INPUT);
            found = *worker;
        }
    }
    return found;
}

/* A loader's workers are its rank's children, or those of its fork server. The latest come first.
 */
void closer_look_begin(struct closer_look *look, const struct parts *parts, const struct job *job,
                       const sampled_list *workers)
{
    closer_look_clear(look);
    look->began_at = clock_monotonic();
    for (size_t i = 0; i < MIN(workers->count, MAX_WORKERS); i++)
        read_process(look, parts, table_find(parts->table, workers->items[i]->sample.header.pid),
                     true);
    const struct sampled_process *starved = find_most_starved(workers);
    for (size_t i = job->members.count, helpers = 0; starved && helpers < MAX_HELPERS && i-- > 0;) {
        const struct watched_process *member = job->members.items[i];
        const struct watched_process *parent = table_find(parts->table, member->sample.parent_pid);
        const uint32_t pid = starved->sample.header.pid;
        if (member->is_job && parent && (parent->pid == pid || parent->sample.parent_pid == pid)) {
            read_process(look, parts, member, false);
            helpers++;
        }
    }
}

bool closer_look_is_done(const struct closer_look *look, const struct config *config, uint64_t now)
{
    VEC_FOREACH(reading, &look->readings)
        if ((*reading)->feed)
            return now > look->began_at + length_of(config) + TIME_TO_NAME;
    return true;
}

static time_spent_list find_waits(const timeline_list *timelines)
{
    AUTO(slice_clear) struct slice sum = {0};
    time_spent_list waits = {0};
    VEC_FOREACH(timeline, timelines)
        VEC_FOREACH(slice, &timeline->slices)
            slice_merge(&sum, slice);
    VEC_FOREACH(wait, &sum.places) {
        uint64_t samples = 0;
        VEC_FOREACH(spent, &sum.places)
            samples += time_use_may_await_ranks(wait->use) && string_equals(spent->path, wait->path)
                           ? spent->samples
                           : 0;
        if (samples && wait->samples >= WAITING_SHARE * (double)samples)
            time_spent_add(&waits, *wait);
    }
    return waits;
}

static void end_readings(struct closer_look *look)
{
    VEC_FOREACH(reading, &look->readings) {
        feed_close((*reading)->feed);
        free(*reading);
    }
    VEC_FREE(&look->readings);
    timeline_list_clear(&look->workers);
}

void closer_look_finish(struct closer_look *look, const sampled_list *workers)
{
    AUTO(time_spent_clear) time_spent_list waits = find_waits(&look->workers);
    VEC_FOREACH(each, workers) {
        struct sampled_process *worker = *each;
        VEC_FOREACH(wait, &waits)
            if (*wait->path && worker->waits.count < MAX_WAITS)
                time_spent_add(&worker->waits, *wait);
        history_mark_waits(&worker->history, &worker->waits);
    }
    end_readings(look);
}

void closer_look_clear(struct closer_look *look)
{
    end_readings(look);
    timeline_list_clear(&look->helpers);
}
