#include "model/observation.h"

static const struct field scanned_process_fields[] = {
    FIELD(scanned_process, pid, U32),
    FIELD(scanned_process, parent_pid, U32),
    FIELD(scanned_process, is_member, BOOL),
    FIELD(scanned_process, is_foreground, BOOL),
    FIELD(scanned_process, is_nearby, BOOL),
    FIELD(scanned_process, has_spinner, BOOL),
    FIELD(scanned_process, has_own_gpu, BOOL),
    FIELD(scanned_process, may_be_at_task, BOOL),
    FIELD(scanned_process, is_rank, BOOL),
    FIELD(scanned_process, is_foreign, BOOL),
    FIELD(scanned_process, is_paused, BOOL),
    FIELD(scanned_process, catches_termination, BOOL),
    FIELD(scanned_process, terminal_stop, STRING),
    FIELD(scanned_process, age_ms, U64),
    FIELD(scanned_process, progress_age_ms, U64),
    FIELD(scanned_process, busy_age_ms, U64),
};
static DEFINE_SCHEMA(scanned_process);

static const struct field loss_fields[] = {
    FIELD(loss, id, U32),           FIELD(loss, pid, U32),       FIELD(loss, is_thread, BOOL),
    FIELD(loss, signal, STRING),    FIELD(loss, exit_code, U32), FIELD(loss, age_ms, U64),
    FIELD(loss, exception, STRING),
};
static DEFINE_SCHEMA(loss);

static const struct field past_wait_fields[] = {
    FIELD(past_wait, place, HEX),
    FIELD(past_wait, duration_ms, U64),
};
static DEFINE_SCHEMA(past_wait);

static const struct field observation_fields[] = {
    FIELD(observation, hang_after_ms, U64),
    FIELD(observation, stall_after_ms, U64),
    FIELD(observation, root_pid, U32),
    FIELD(observation, is_job, BOOL),
    FIELD(observation, is_glance, BOOL),
    FIELD(observation, wants_explanation, BOOL),
    FIELD(observation, stake, STRING),
    FIELD(observation, processes, LIST, .schema = &process_schema),
    FIELD(observation, scanned, LIST, .schema = &scanned_process_schema),
    FIELD(observation, losses, LIST, .schema = &loss_schema),
    FIELD(observation, finished, OBJECT, .schema = &loss_schema),
    FIELD(observation, past_waits, LIST, .schema = &past_wait_schema),
    FIELD(observation, known, LIST, .schema = &thread_id_schema),
    FIELD(observation, has_open_alarm, BOOL),
    FIELD(observation, open_cause, STRING),
    FIELD(observation, open_ms, U64),
    FIELD(observation, noted, LIST, .schema = &id_schema),
};
DEFINE_SCHEMA(observation);

void observation_clear(struct observation *observation)
{
    schema_clear(&observation_schema, observation);
}

struct scanned_process *observation_find_scanned(const struct observation *observation,
                                                 uint32_t pid)
{
    const size_t at = VEC_COUNT_BEFORE(&observation->scanned, each, each->pid < pid);
    const bool found = at < observation->scanned.count && observation->scanned.items[at].pid == pid;
    return found ? &observation->scanned.items[at] : NULL;
}
