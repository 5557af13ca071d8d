#include "journal/row.h"

#include <strings.h>
#include <syslog.h>

#include "base/alloc.h"
#include "base/text.h"
#include "model/incident.h"

#define ROW_FIELD(name, member)                                                                    \
    {                                                                                              \
        name "=", sizeof(name), offsetof(struct incident_row, member)                              \
    }

static const struct row_field {
    const char *prefix;
    size_t prefix_length, offset;
} row_fields[] = {
    ROW_FIELD("MLMON_ID", id),
    ROW_FIELD("MLMON_KIND", kind),
    ROW_FIELD("MLMON_CONFIDENCE", confidence),
    ROW_FIELD("MLMON_CAUSE", cause),
    ROW_FIELD("PRIORITY", priority),
    ROW_FIELD("MLMON_PID", pid),
    ROW_FIELD("MLMON_UID", uid),
    ROW_FIELD("MLMON_COMMAND", command),
    ROW_FIELD("_HOSTNAME", host),
    ROW_FIELD("MLMON_FINGERPRINT", fingerprint),
    ROW_FIELD("MLMON_REPEATS", repeats),
    ROW_FIELD("MLMON_PRIVILEGED", privileged),
    ROW_FIELD("MLMON_USER", user),
    ROW_FIELD("MLMON_JOB", job),
    ROW_FIELD("MLMON_JOB_ID", job_id),
    ROW_FIELD("MLMON_ARRAY_TASK", array_task),
    ROW_FIELD("MLMON_SLUID", sluid),
    ROW_FIELD("MLMON_RANK", rank),
    ROW_FIELD("MLMON_GPU_SECONDS", gpu_seconds),
};

static char **slot_of(struct incident_row *row, const struct row_field *field)
{
    return (char **)((char *)row + field->offset);
}

char **incident_row_field(struct incident_row *row, size_t index)
{
    return index < ARRAY_SIZE(row_fields) ? slot_of(row, &row_fields[index]) : NULL;
}

void incident_row_clear(struct incident_row *row)
{
    ARRAY_FOREACH(field, row_fields)
        free(*slot_of(row, field));
    *row = (struct incident_row){0};
}

void incident_row_store(struct incident_row *row, const char *data, size_t size)
{
    ARRAY_FOREACH(field, row_fields) {
        const size_t skip = field->prefix_length;
        if (size < skip || memcmp(data, field->prefix, skip) != 0 || *slot_of(row, field))
            continue;
        AUTO_FREE char *value = string_copy_n(data + skip, MIN(size, ROW_FIELD_BYTES) - skip);
        *slot_of(row, field) = string_printable(value);
        return;
    }
}

static uint32_t priority_of(const struct incident_row *row)
{
    return string_matches(row->priority, "[0-7]") ? row->priority[0] - '0' : LOG_INFO;
}

bool incident_row_is_alarm(const struct incident_row *row)
{
    return priority_of(row) <= LOG_WARNING;
}

bool incident_row_closes_hang(const struct incident_row *row)
{
    return string_equals(row->kind, incident_kind_names[INCIDENT_RECOVERED]) ||
           string_equals(row->kind, incident_kind_names[INCIDENT_ENDED]);
}

const char *incident_row_job(const struct incident_row *row)
{
    return row->array_task ?: row->job ?: row->job_id;
}

static bool allows(const char *wanted, const char *value)
{
    return !wanted || string_equals(value, wanted);
}

static bool is_number(const char *text, uint32_t number)
{
    return text && strtoull(text, NULL, 10) == number;
}

bool filter_selects(const struct incident_filter *filter, const struct incident_row *row)
{
    const char *prefix = string_or(filter->id_prefix, ""), *job = filter->job;
    if (filter->is_own_only && (row->privileged || !is_number(row->uid, filter->uid)))
        return false;
    return row->id && row->kind && strncasecmp(row->id, prefix, strlen(prefix)) == 0 &&
           allows(filter->user_id, row->uid) && allows(filter->kind, row->kind) &&
           allows(filter->host, row->host) &&
           (!filter->priorities || filter->priorities >> priority_of(row) & 1) &&
           (allows(job, row->job) || allows(job, row->job_id) || allows(job, row->array_task) ||
            allows(job, row->sluid));
}

bool filter_needs_report(const struct incident_filter *filter, const struct incident_row *row)
{
    return filter->pid && !is_number(row->pid, filter->pid) &&
           string_equals(row->kind, incident_kind_names[INCIDENT_HANG]);
}

bool filter_selects_pid(const struct incident_filter *filter, const struct incident_row *row,
                        const char *report)
{
    if (!filter_needs_report(filter, row))
        return !filter->pid || is_number(row->pid, filter->pid);
    AUTO(incident_clear) struct incident incident = {0};
    return report && schema_from_text(&incident_schema, report, strlen(report), &incident) == 0 &&
           incident_find_process(&incident, filter->pid);
}
