#include "service/publish/publisher.h"

#include <inttypes.h>
#include <sys/utsname.h>
#include <systemd/sd-id128.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/shares.h"
#include "base/text.h"
#include "base/window.h"
#include "diagnose/frames.h"
#include "model/same_job.h"
#include "model/self_test.h"
#include "service/publish/first_failures.h"

#define CRASHES_IN_FULL 5
#define NOTES_IN_FULL 1
#define SELF_TESTS_IN_FULL 30 /* each has a doctor waiting for it */
#define FIRST_WINDOW MINUTE
#define LONGEST_WINDOW HOUR
#define MAX_SERIES_PER_USER 256
#define MAX_SERIES 2048
/* When a storm ends, its count does not wait for the end of the window. */
#define SMALLEST_STORM 10
#define STORM_QUIET_TIME (2 * SECOND)
#define STORMS_PER_WINDOW 3
/* The series of a user who has too many: it takes all that fit no other. */
#define MIXED_KEY "mixed"

/* The alarms, or the notes, of one user, job and rank that have one fingerprint. */
struct series {
    uint32_t uid;
    char *key;
    char *logged_id; /* of the latest that was logged in full */
    uint32_t logged, merged, storms_ended;
    struct window window;
    uint64_t quiet_at;
    struct incident latest; /* of those merged */
};

struct publisher {
    struct sink *sink;
    struct recent recent;
    struct metrics_file *metrics;
    struct hook *hooks[HOOK_KINDS];
    struct first_failures first_failures;
    VEC(struct series) series; /* oldest first */
    struct shares series_counts;
    struct editor {
        incident_editor edit;
        void *context;
    } editors[EDITOR_KINDS];
};

static char *id_text(sd_id128_t id)
{
    char text[SD_ID128_STRING_MAX];
    return string_copy(sd_id128_to_string(id, text));
}

char *publisher_stable_id(uint64_t first, uint64_t second)
{
    sd_id128_t id = {.qwords = {first, second}};
    sd_id128_get_boot_app_specific(id, &id);
    return id_text(id);
}

void publisher_stamp(struct incident *incident)
{
    struct utsname system;
    incident->format = INCIDENT_FORMAT;
    incident->time_us = clock_realtime();
    if (uname(&system) == 0)
        string_replace(&incident->host, string_copy(system.nodename));
    if (!incident->id) {
        sd_id128_t id = {.qwords = {incident->time_us}};
        sd_id128_randomize(&id);
        incident->id = id_text(id);
    }
}

static void deliver(struct publisher *publisher, struct incident *incident)
{
    if (!incident_is_self_test(incident))
        hook_submit(publisher->hooks[HOOK_ON_INCIDENT], incident);
    recent_add(&publisher->recent, incident);
    sink_submit(publisher->sink, incident);
}

static void flush_series(struct publisher *publisher, struct series *series)
{
    if (!series->merged)
        return;
    series->latest.repeats = series->merged > 1 ? series->merged : 0;
    if (series->latest.repeats && string_matches(series->key, MIXED_KEY "*"))
        string_list_add(&series->latest.remarks,
                        string_copy("this user had too many different incidents to log each, so "
                                    "the count includes others than this one"));
    series->merged = 0;
    deliver(publisher, &series->latest);
}

static void end_series(struct publisher *publisher, size_t index)
{
    flush_series(publisher, &publisher->series.items[index]);
    shares_subtract(&publisher->series_counts, publisher->series.items[index].uid, 1);
    free(publisher->series.items[index].key);
    free(publisher->series.items[index].logged_id);
    VEC_REMOVE(&publisher->series, index);
}

/* With no key, the user's oldest. */
static struct series *find_series(const struct publisher *publisher, uint32_t uid, const char *key)
{
    VEC_FOREACH(series, &publisher->series)
        if (series->uid == uid && (!key || string_equals(series->key, key)))
            return series;
    return NULL;
}

/* Ranks that one watchdog aborts differ only in where their main threads were. */
static char *key_of(const struct incident *incident)
{
    const struct process *subject = incident_subject(incident);
    const struct frame *main = stack_innermost_python(process_main_stack(subject), true);
    return string_format("%s %d %" PRIx64 " %s %s", incident->fingerprint,
                         incident_is_alarm(incident), job_merging_key(process_job_mark(subject)),
                         string_or(subject->identity.rank, ""),
                         main ? string_or(main->function, "") : "");
}

static struct series *series_of(struct publisher *publisher, const struct incident *incident)
{
    const uint32_t uid = incident_subject(incident)->uid;
    AUTO_FREE char *key = key_of(incident);
    struct series *series = find_series(publisher, uid, key);
    if (!series && shares_of(&publisher->series_counts, uid) >= MAX_SERIES_PER_USER) {
        string_replace(&key, string_format(MIXED_KEY " %d", incident_is_alarm(incident)));
        series = find_series(publisher, uid, key);
    }
    if (series)
        return series;
    if (publisher->series.count == MAX_SERIES) {
        series = find_series(publisher, shares_largest(&publisher->series_counts).uid, NULL);
        end_series(publisher, series - publisher->series.items);
    }
    shares_add(&publisher->series_counts, uid, 1);
    return VEC_PUSH(&publisher->series, (struct series){
                                            .uid = uid,
                                            .key = TAKE(key),
                                            .window = window_open(FIRST_WINDOW, clock_monotonic()),
                                        });
}

static uint32_t logged_in_full(const struct incident *incident)
{
    if (incident_is_self_test(incident))
        return SELF_TESTS_IN_FULL;
    /* A hang can send its reader to the note about a worker's crash. */
    return incident_is_alarm(incident) || incident->is_survived ? CRASHES_IN_FULL : NOTES_IN_FULL;
}

void publisher_set_editor(struct publisher *publisher, enum editor_kind kind,
                          incident_editor editor, void *context)
{
    publisher->editors[kind] = (struct editor){editor, context};
}

static void merge(struct series *series, struct incident *incident)
{
    struct incident *earlier = &series->latest;
    const struct process *subject = incident_subject(earlier);
    if (series->merged) {
        merged_list_add(&earlier->merged, merged_label(subject->pid, &subject->identity));
        VEC_FOREACH(label, &incident->merged)
            merged_list_add(&earlier->merged, TAKE(*label));
        SWAP(earlier->merged, incident->merged);
    }
    series->merged += MAX(incident->repeats, 1);
    incident_clear(earlier);
    *earlier = TAKE(*incident);
}

static void log_or_merge(struct publisher *publisher, struct incident *incident, bool is_mid_storm)
{
    publisher_stamp(incident);
    ARRAY_FOREACH(editor, publisher->editors)
        if (editor->edit)
            editor->edit(editor->context, incident);
    if (!incident_is_self_test(incident))
        metrics_file_count(publisher->metrics, incident);
    hook_notice(publisher->hooks[HOOK_ON_INCIDENT], incident);
    /* A hang's alarm comes once, and has a closing entry to match. The kernel log's errors come
     * merged already, by device. */
    const bool is_single = (incident->kind == INCIDENT_HANG && incident_is_alarm(incident)) ||
                           incident_closes_hang(incident) || incident_is_from_kernel_log(incident);
    struct series *series = is_single ? NULL : series_of(publisher, incident);
    const bool is_merged = series && series->logged == logged_in_full(incident);
    first_failures_add(&publisher->first_failures, incident,
                       is_merged ? series->logged_id : incident->id, clock_monotonic());
    if (is_merged) {
        merge(series, incident);
        series->quiet_at = is_mid_storm ? UINT64_MAX : clock_monotonic() + STORM_QUIET_TIME;
        return;
    }
    if (series) {
        series->logged++;
        string_replace(&series->logged_id, string_copy(incident->id));
    }
    deliver(publisher, incident);
}

void publish(struct publisher *publisher, struct incident *incident)
{
    log_or_merge(publisher, incident, false);
}

void publish_death(struct publisher *publisher, struct incident *incident, uint64_t started_at,
                   bool is_mid_storm)
{
    first_failures_judge(&publisher->first_failures, incident, started_at, clock_monotonic());
    log_or_merge(publisher, incident, is_mid_storm);
}

static bool has_storm_ended(const struct series *series, uint64_t now)
{
    return series->merged >= SMALLEST_STORM && now >= series->quiet_at &&
           series->storms_ended < STORMS_PER_WINDOW;
}

void publisher_tick(struct publisher *publisher, uint64_t now)
{
    for (size_t i = publisher->series.count; i-- > 0;) {
        struct series *series = &publisher->series.items[i];
        if (now < series->window.end) {
            if (has_storm_ended(series, now)) {
                series->storms_ended++;
                flush_series(publisher, series);
            }
            continue;
        }
        const bool had_storm = TAKE(series->storms_ended) > 0;
        if (!series->merged && !had_storm) {
            end_series(publisher, i);
            continue;
        }
        flush_series(publisher, series);
        series->window = window_double(series->window, LONGEST_WINDOW, now);
    }
}

int publisher_open(const struct publisher_needs *needs, struct publisher **result_publisher)
{
    AUTO_FREE struct publisher *publisher = NEW(struct publisher);
    const int result = sink_open(needs->target, needs->colour, &publisher->sink);
    if (result < 0)
        return result;
    for (enum hook_kind kind = 0; kind < HOOK_KINDS; kind++)
        publisher->hooks[kind] = hook_new(needs->loop, needs->config, kind, needs->blocking_calls);
    publisher->metrics =
        metrics_file_new(needs->config, needs->blocking_calls, publisher->sink, publisher->hooks);
    log_redirect(sink_log, publisher->sink);
    *result_publisher = TAKE(publisher);
    return 0;
}

void publisher_keep_in(struct publisher *publisher, const char *folder)
{
    sink_keep_in(publisher->sink, folder);
}

const struct recent *publisher_recent(const struct publisher *publisher)
{
    return &publisher->recent;
}

struct hook *publisher_hook(const struct publisher *publisher, enum hook_kind kind)
{
    return publisher->hooks[kind];
}

struct metrics_file *publisher_metrics(const struct publisher *publisher)
{
    return publisher->metrics;
}

void publisher_close(struct publisher *publisher)
{
    while (publisher->series.count)
        end_series(publisher, 0);
    VEC_FREE(&publisher->series);
    shares_clear(&publisher->series_counts);
    first_failures_clear(&publisher->first_failures);
    log_redirect(NULL, NULL);
    sink_close(publisher->sink);
}

void publisher_free(struct publisher *publisher)
{
    ARRAY_FOREACH(hook, publisher->hooks)
        hook_free(*hook);
    metrics_file_free(publisher->metrics);
    recent_clear(&publisher->recent);
    free(publisher);
}
