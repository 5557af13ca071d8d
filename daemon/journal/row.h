/* The small fields of a stored incident, and which incidents a reader wants. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* No more of a field than this goes into a row. */
#define ROW_FIELD_BYTES 512

/* Made printable. Those that the entry lacks are NULL; in a selected one, `id` and `kind` never. */
struct incident_row {
    uint64_t time_us;
    char *id, *kind, *confidence, *cause, *priority, *pid, *uid, *command;
    char *host, *fingerprint, *repeats, *privileged;
    char *user, *job, *job_id, *array_task, *sluid, *rank, *gpu_seconds;
};

void incident_row_clear(struct incident_row *row);

/* Takes "NAME=value", which need not end in NUL. Of two values, the first counts. */
void incident_row_store(struct incident_row *row, const char *data, size_t size);

/* Its strings in a fixed order; NULL past the last. */
char **incident_row_field(struct incident_row *row, size_t index);

bool incident_row_is_alarm(const struct incident_row *row);
bool incident_row_closes_hang(const struct incident_row *row);

/* The name that its owner would type: the scheduler's, or else mlmon's own. NULL for none. */
const char *incident_row_job(const struct incident_row *row);

/* A zeroed one selects every incident, oldest first. */
struct incident_filter {
    uint64_t since_us, until_us; /* when the journal got the entry; inclusive */
    uint32_t latest;             /* only so many, from the end */
    const char *id_prefix;       /* in any letter case */
    const char *job, *kind, *host;
    const char *user_id; /* in decimal */
    uint32_t pid;        /* of any process in the report */
    uint32_t priorities; /* a bit for each */
    bool newest_first;
    bool is_own_only; /* only those that the user `uid` may see */
    uint32_t uid;
};

/* By all but the time, the count and the pid. */
bool filter_selects(const struct incident_filter *filter, const struct incident_row *row);

/* Whether only the report can tell that the incident is about the filter's pid. */
bool filter_needs_report(const struct incident_filter *filter, const struct incident_row *row);

/* `report` is MLMON_REPORT, or NULL. */
bool filter_selects_pid(const struct incident_filter *filter, const struct incident_row *row,
                        const char *report);
