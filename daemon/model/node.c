#include "model/node.h"

const char *const row_state_names[] = {"idle",    "working", "slow", "paused",   "spinning",
                                       "waiting", "disk",    "hung", "deadlock", NULL};

static const struct field node_row_fields[] = {
    FIELD(node_row, pid, U32, .always = true),
    FIELD(node_row, parent_pid, U32),
    FIELD(node_row, uid, U32, .always = true),
    FIELD(node_row, comm, STRING),
    FIELD(node_row, exe, STRING),
    FIELD(node_row, identity, OBJECT, .schema = &identity_schema),
    FIELD(node_row, is_job, BOOL),
    FIELD(node_row, is_blamed, BOOL),
    FIELD(node_row, state, ENUM, .names = row_state_names, .always = true),
    FIELD(node_row, threads, U32, .always = true),
    FIELD(node_row, running, U32, .always = true),
    FIELD(node_row, blocked, U32, .always = true),
    FIELD(node_row, cpu_permille, U32),
    FIELD(node_row, longest_wait_ms, U64),
    FIELD(node_row, progress_age_ms, U64),
    FIELD(node_row, resident_bytes, U64),
    FIELD(node_row, input_permille, U32),
    FIELD(node_row, ranks_permille, U32),
    FIELD(node_row, reason, STRING),
    FIELD(node_row, own_line, STRING),
    FIELD(node_row, incident_id, STRING),
};
DEFINE_SCHEMA(node_row);

static const struct field node_incident_fields[] = {
    FIELD(node_incident, id, STRING),
    FIELD(node_incident, time_us, U64),
    FIELD(node_incident, kind, ENUM, .names = incident_kind_names, .always = true),
    FIELD(node_incident, confidence, ENUM, .names = confidence_names, .always = true),
    FIELD(node_incident, priority, U32),
    FIELD(node_incident, pid, U32),
    FIELD(node_incident, uid, U32, .always = true),
    FIELD(node_incident, cause, STRING),
    FIELD(node_incident, command, STRING),
    FIELD(node_incident, why, STRING),
};
DEFINE_SCHEMA(node_incident);

static const struct field node_fields[] = {
    FIELD(node, host, STRING),
    FIELD(node, version, STRING),
    FIELD(node, time_us, U64),
    FIELD(node, is_own_only, BOOL),
    FIELD(node, has_other_pids, BOOL),
    FIELD(node, is_reporting, BOOL),
    FIELD(node, jobs, U32, .always = true),
    FIELD(node, threads, U32, .always = true),
    FIELD(node, open_hangs, U32, .always = true),
    FIELD(node, recent_crashes, U32, .always = true),
    FIELD(node, lost_records, U64, .always = true),
    FIELD(node, refusal, STRING),
    FIELD(node, own_cpu_ppm, U32, .always = true),
    FIELD(node, own_memory_kib, U64),
    FIELD(node, rows, LIST, .schema = &node_row_schema, .always = true),
    FIELD(node, incidents, LIST, .schema = &node_incident_schema, .always = true),
};
DEFINE_SCHEMA(node);

void node_clear(struct node *node)
{
    schema_clear(&node_schema, node);
}

static int compare_pid(const void *pid, const void *row)
{
    return COMPARE(*(const uint32_t *)pid, ((const struct node_row *)row)->pid);
}

const struct node_row *node_find_row(const struct node *node, uint32_t pid)
{
    return VEC_SEARCH(&node->rows, &pid, compare_pid);
}
