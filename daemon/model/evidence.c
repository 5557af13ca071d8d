#include "model/evidence.h"

static const struct field id_fields[] = {FIELD(id, id, U64)};
DEFINE_SCHEMA(id);

static const char *const channel_kind_names[] = {"other",  "pipe",    "client", "accepted",
                                                 "source", "wake-up", "child",  NULL};

static const struct field channel_fields[] = {
    FIELD(channel, fd, U32),
    FIELD(channel, writes, BOOL),
    FIELD(channel, kind, ENUM, .names = channel_kind_names),
    FIELD(channel, name, STRING),
    FIELD(channel, has_sent, BOOL),
    FIELD(channel, has_only_greeted, BOOL),
    FIELD(channel, peers, LIST, .schema = &id_schema),
    FIELD(channel, silent_ms, U64),
    FIELD(channel, is_unanswered, BOOL),
};
static DEFINE_SCHEMA(channel);

static const struct field level_fields[] = {
    FIELD(level, function, HEX),
    FIELD(level, line, U32),
    FIELD(level, position, HEX),
    FIELD(level, count, HEX),
};
static DEFINE_SCHEMA(level);

static const struct field evidence_fields[] = {
    FIELD(evidence, channels, LIST, .schema = &channel_schema),
    FIELD(evidence, object, STRING),
    FIELD(evidence, object_count, U64),
    FIELD(evidence, is_parked, BOOL),
    FIELD(evidence, allowed_ms, U64),
    FIELD(evidence, opens_to_read, BOOL),
    FIELD(evidence, was_not_searched, BOOL),
    FIELD(evidence, asleep_ms, U64),
    FIELD(evidence, is_holder_inferred, BOOL),
    FIELD(evidence, releasers, LIST, .schema = &id_schema),
    FIELD(evidence, sharers, LIST, .schema = &id_schema),
    FIELD(evidence, may_share_anything, BOOL),
    FIELD(evidence, awaited_semaphore, U64),
    FIELD(evidence, held_semaphores, LIST, .schema = &id_schema),
    FIELD(evidence, levels, LIST, .schema = &level_schema),
    FIELD(evidence, return_slot, HEX),
    FIELD(evidence, progress_age_ms, U64),
    FIELD(evidence, busy_age_ms, U64),
    FIELD(evidence, traffic_age_ms, U64),
    FIELD(evidence, function_ms, U64),
    FIELD(evidence, call_ms, U64),
    FIELD(evidence, usual_step_ms, U64),
    FIELD(evidence, has_tripwire, BOOL),
    FIELD(evidence, has_new_socket, BOOL),
    FIELD(evidence, is_retrying, BOOL),
};
DEFINE_SCHEMA(evidence);

static const char *const task_state_names[] = {"ready",   "sleeps", "joins",  "object",
                                               "outside", "client", "parked", NULL};

static const struct field task_evidence_fields[] = {
    FIELD(task_evidence, tid, U32),
    FIELD(task_evidence, state, ENUM, .names = task_state_names),
    FIELD(task_evidence, object, STRING),
    FIELD(task_evidence, is_main, BOOL),
    FIELD(task_evidence, is_called_back, BOOL),
    FIELD(task_evidence, is_timed, BOOL),
    FIELD(task_evidence, sleep_ms, U64),
    FIELD(task_evidence, children, LIST, .schema = &id_schema),
    FIELD(task_evidence, releasers, LIST, .schema = &id_schema),
    FIELD(task_evidence, sharers, LIST, .schema = &id_schema),
    FIELD(task_evidence, threads, LIST, .schema = &id_schema),
};
DEFINE_SCHEMA(task_evidence);

bool id_list_has(const id_list *list, uint64_t id)
{
    VEC_FOREACH(item, list)
        if (item->id == id)
            return true;
    return false;
}

void id_list_add(id_list *list, uint64_t id)
{
    if (!id_list_has(list, id))
        VEC_PUSH(list, (struct id){id});
}
