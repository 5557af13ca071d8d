/* Counts of incidents and drops, in Prometheus's text format. */
#pragma once

#include "base/text.h"
#include "model/incident.h"

/* Past this many series, a new cause is counted as "other". */
#define METRICS_MAX_CAUSES 256

/* Past this many, open hangs are only counted. */
#define METRICS_MAX_OPEN_HANGS 256

struct cause_count {
    enum incident_kind kind;
    bool is_alarm;
    char *cause;
    uint64_t count;
};

/* A zeroed one is empty. */
struct metrics {
    VEC(struct cause_count) causes;
    struct metrics_state {
        uint64_t incidents, open_hangs, slow_jobs, gpu_seconds;
        uint64_t lost_records, lost_incidents, dropped_hooks, failed_hooks;
    } state; /* what is worth writing as soon as it changes */
    uint64_t cpu_us, memory_bytes, scanned_at_us;
};

struct standing_hang {
    const struct incident *incident;
    uint64_t age;
};

typedef VEC(struct standing_hang) standing_hang_list;

void metrics_clear(struct metrics *metrics);
void metrics_count(struct metrics *metrics, const struct incident *incident);
void metrics_format(struct text *text, const struct metrics *metrics);
void metrics_format_open_hangs(struct text *text, const standing_hang_list *hangs);
