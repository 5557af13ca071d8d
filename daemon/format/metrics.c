#include "format/metrics.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/clock.h"

#define MAX_LABEL_BYTES 64

/* One label that is not UTF-8 would make the collector refuse the whole file. */
static char *label_value(const char *value)
{
    AUTO_FREE char *printable = string_printable(value);
    return string_shorten(printable, MAX_LABEL_BYTES);
}

void metrics_clear(struct metrics *metrics)
{
    VEC_FOREACH(series, &metrics->causes)
        free(series->cause);
    VEC_FREE(&metrics->causes);
}

static struct cause_count *find_series(const struct metrics *metrics,
                                       const struct incident *incident, const char *cause)
{
    VEC_FOREACH(series, &metrics->causes)
        if (series->kind == incident->kind && series->is_alarm == incident_is_alarm(incident) &&
            string_equals(series->cause, cause))
            return series;
    return NULL;
}

void metrics_count(struct metrics *metrics, const struct incident *incident)
{
    AUTO_FREE char *cause = label_value(string_or(incident->cause, "unknown"));
    if (metrics->causes.count >= METRICS_MAX_CAUSES && !find_series(metrics, incident, cause))
        string_replace(&cause, string_copy("other"));
    struct cause_count *series = find_series(metrics, incident, cause);
    if (!series)
        series = VEC_PUSH(&metrics->causes, (struct cause_count){
                                                .kind = incident->kind,
                                                .is_alarm = incident_is_alarm(incident),
                                                .cause = TAKE(cause),
                                            });
    series->count += MAX(incident->repeats, 1);
    metrics->state.incidents += MAX(incident->repeats, 1);
    metrics->state.gpu_seconds += incident->gpu_seconds;
}

static void add_heading(struct text *text, const char *name, const char *help)
{
    text_format(text, "# HELP %s %s\n# TYPE %s %s\n", name, help, name,
                string_ends_with(name, "_total") ? "counter" : "gauge");
}

static void add_number(struct text *text, const char *name, uint64_t number, const char *help)
{
    add_heading(text, name, help);
    text_format(text, "%s %" PRIu64 "\n", name, number);
}

static void add_seconds(struct text *text, const char *name, uint64_t time, const char *help)
{
    add_heading(text, name, help);
    text_format(text, "%s %llu.%06llu\n", name, time / SECOND, time % SECOND);
}

static const char *severity_name(bool is_alarm)
{
    return is_alarm ? "alarm" : "note";
}

/* Written at 0 too, since increase() does not see the first value of a series. */
static void add_kind(struct text *text, const struct metrics *metrics, enum incident_kind kind,
                     bool is_alarm)
{
    uint64_t count = 0;
    VEC_FOREACH(series, &metrics->causes)
        if (series->kind == kind && series->is_alarm == is_alarm)
            count += series->count;
    text_format(text, "mlmon_incidents_total{kind=\"%s\",severity=\"%s\"} %" PRIu64 "\n",
                incident_kind_names[kind], severity_name(is_alarm), count);
}

/* After another label. */
static void add_label(struct text *text, const char *name, const char *value)
{
    AUTO_FREE char *fit = label_value(string_or(value, ""));
    text_format(text, ",%s=\"", name);
    for (const char *at = fit; *at; at++) {
        if (*at == '\\' || *at == '"')
            text_add(text, "\\");
        text_append(text, at, 1);
    }
    text_add(text, "\"");
}

static void add_cause(struct text *text, const struct cause_count *series)
{
    text_format(text, "mlmon_incident_causes_total{kind=\"%s\",severity=\"%s\"",
                incident_kind_names[series->kind], severity_name(series->is_alarm));
    add_label(text, "cause", series->cause);
    text_format(text, "} %" PRIu64 "\n", series->count);
}

void metrics_format(struct text *text, const struct metrics *metrics)
{
    add_heading(text, "mlmon_build_info", "The version of the daemon.");
    text_add(text, "mlmon_build_info{version=\"" MLMON_VERSION "\"} 1\n");
    add_heading(text, "mlmon_incidents_total", "Incidents, merged repeats included.");
    for (enum incident_kind kind = 0; incident_kind_names[kind]; kind++) {
        add_kind(text, metrics, kind, true);
        add_kind(text, metrics, kind, false);
    }
    add_heading(text, "mlmon_incident_causes_total", "The same incidents, by cause.");
    VEC_FOREACH(series, &metrics->causes)
        add_cause(text, series);

    const struct metrics_state *state = &metrics->state;
    add_number(text, "mlmon_open_hangs", state->open_hangs, "Hang alarms that are not over.");
    add_number(text, "mlmon_slow_jobs", state->slow_jobs, "Jobs whose slow note still holds.");
    add_number(text, "mlmon_lost_gpu_seconds_total", state->gpu_seconds,
               "GPU time that stood idle in hangs that are over.");
    add_number(text, "mlmon_lost_records_total", state->lost_records,
               "Records that found the event ring full.");
    add_number(text, "mlmon_lost_incidents_total", state->lost_incidents,
               "Incidents that found the journal's queue full.");
    add_number(text, "mlmon_dropped_hooks_total", state->dropped_hooks,
               "Incidents that found the hook's queue full.");
    add_number(text, "mlmon_failed_hooks_total", state->failed_hooks,
               "Runs of the hook that failed or ran out of time.");
    add_seconds(text, "mlmon_cpu_seconds_total", metrics->cpu_us,
                "CPU time of the daemon, its workers and its hooks.");
    add_number(text, "mlmon_resident_memory_bytes", metrics->memory_bytes,
               "Resident memory of the daemon.");
    add_seconds(text, "mlmon_last_scan_timestamp_seconds", metrics->scanned_at_us,
                "When the threads were last sampled.");
}

/* Prometheus keeps the label "job" for itself. */
void metrics_format_open_hangs(struct text *text, const standing_hang_list *hangs)
{
    add_heading(text, "mlmon_open_hang_seconds", "How long the job of each open alarm has hung.");
    for (size_t i = 0; i < MIN(hangs->count, METRICS_MAX_OPEN_HANGS); i++) {
        const struct incident *hang = hangs->items[i].incident;
        const struct identity *identity = &incident_subject(hang)->identity;
        text_format(text, "mlmon_open_hang_seconds{incident=\"%s\"", hang->id);
        add_label(text, "cause", hang->cause);
        add_label(text, "job_id", identity_job_label_or_id(identity));
        add_label(text, "user", identity->user);
        text_format(text, "} %llu\n", hangs->items[i].age / SECOND);
    }
}
