#include "model/request.h"

static const char *const request_kind_names[] = {"unknown", "node",    "dump", "incident",
                                                 "journal", "profile", "why",  NULL};

static const char *const depth_names[] = {"full", "brief", "python", "locals", NULL};

static const struct field request_fields[] = {
    FIELD(request, kind, ENUM, .names = request_kind_names),
    FIELD(request, depth, ENUM, .names = depth_names),
    FIELD(request, pid, U32),
    FIELD(request, id, STRING),
    FIELD(request, job, STRING),
    FIELD(request, incident_kind, STRING),
    FIELD(request, host, STRING),
    FIELD(request, user_id, STRING),
    FIELD(request, since_us, U64),
    FIELD(request, until_us, U64),
    FIELD(request, duration_us, U64),
    FIELD(request, rate, U32),
    FIELD(request, latest, U32),
    FIELD(request, priorities, U32),
    FIELD(request, newest_first, BOOL),
    FIELD(request, wants_reports, BOOL),
};
DEFINE_SCHEMA(request);

static const struct field explanation_fields[] = {FIELD(explanation, lines, STRING_LIST)};
DEFINE_SCHEMA(explanation);

void request_clear(struct request *request)
{
    schema_clear(&request_schema, request);
}

enum worker_task dump_task(enum dump_depth depth)
{
    return depth == DUMP_LOCALS   ? TASK_LOCALS_DUMP
           : depth == DUMP_PYTHON ? TASK_PYTHON_DUMP
           : depth == DUMP_BRIEF  ? TASK_BRIEF_DUMP
                                  : TASK_DUMP;
}
