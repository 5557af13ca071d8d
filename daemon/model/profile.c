#include "model/profile.h"

#include "base/alloc.h"
#include "base/text.h"

static const struct field use_share_fields[] = {
    FIELD(use_share, use, ENUM, .names = time_use_names, .always = true),
    FIELD(use_share, percent, U32, .always = true),
};
static DEFINE_SCHEMA(use_share);

static const struct field process_profile_fields[] = {
    FIELD(process_profile, pid, U32, .always = true),
    FIELD(process_profile, comm, STRING),
    FIELD(process_profile, rank, STRING),
    FIELD(process_profile, is_helper, BOOL),
    FIELD(process_profile, samples, U32, .always = true),
    FIELD(process_profile, step_us, U64),
    FIELD(process_profile, resident_bytes, U64),
    FIELD(process_profile, time, LIST, .schema = &use_share_schema, .always = true),
    FIELD(process_profile, own_line, STRING),
    FIELD(process_profile, stacks, LIST, .schema = &time_spent_schema, .always = true),
};
static DEFINE_SCHEMA(process_profile);

static const struct field profile_fields[] = {
    FIELD(profile, job, STRING),
    FIELD(profile, duration_ms, U64, .always = true),
    FIELD(profile, rate, U32, .always = true),
    FIELD(profile, cause, STRING),
    FIELD(profile, why, STRING),
    FIELD(profile, look, STRING),
    FIELD(profile, others, STRING),
    FIELD(profile, next, STRING),
    FIELD(profile, late_rank, STRING),
    FIELD(profile, processes, LIST, .schema = &process_profile_schema, .always = true),
    FIELD(profile, remarks, STRING_LIST),
};
DEFINE_SCHEMA(profile);

void profile_clear(struct profile *profile)
{
    schema_clear(&profile_schema, profile);
}

char *process_profile_label(const struct process_profile *process)
{
    if (!process->rank)
        return string_format("%s (pid %u)", string_or(process->comm, "process"), process->pid);
    return string_format("%srank %s (pid %u)", process->is_helper ? "helper of " : "",
                         process->rank, process->pid);
}
