#include "diagnose/slow/sampling.h"

#include <errno.h>

static const struct field stack_pattern_fields[] = {
    FIELD(stack_pattern, role, U32),
    FIELD(stack_pattern, in, STRING_LIST),
    FIELD(stack_pattern, under, STRING_LIST),
};
static DEFINE_SCHEMA(stack_pattern);

static const struct field stack_patterns_fields[] = {
    FIELD(stack_patterns, list, LIST, .schema = &stack_pattern_schema),
};
static DEFINE_SCHEMA(stack_patterns);

static const struct field sampling_fields[] = {
    FIELD(sampling, interval_us, U64),
    FIELD(sampling, duration_us, U64),
    FIELD(sampling, is_endless, BOOL),
    FIELD(sampling, wants_native, BOOL),
    FIELD(sampling, wants_stacks, BOOL),
    FIELD(sampling, tid, U32),
    FIELD(sampling, rules, OBJECT, .schema = &stack_patterns_schema),
};
static DEFINE_SCHEMA(sampling);

static bool tells_use(enum stack_role role)
{
    return role == ROLE_LOADER || role == ROLE_COLLECTIVE || role == ROLE_GPU ||
           role == ROLE_DEVICE || role == ROLE_FORK;
}

void sampling_write(const struct sampling *sampling, struct text *input)
{
    struct sampling brief = *sampling;
    brief.rules = (struct stack_patterns){0};
    VEC_FOREACH(rule, &sampling->rules.list)
        if (tells_use(rule->role))
            VEC_PUSH(&brief.rules.list, *rule);
    AUTO_FREE char *json = schema_to_text(&sampling_schema, &brief);
    VEC_FREE(&brief.rules.list);
    /* The JSON follows this record, since it can be larger than any. */
    const struct record_header last = {RECORD_REQUEST, sizeof(last)};
    text_append(input, &last, sizeof(last));
    text_add(input, json);
}

int sampling_read(struct cursor *input, struct sampling *sampling)
{
    struct cursor rest = *input;
    struct record record;
    while (record_next(&rest, &record) && record.header.type != RECORD_REQUEST)
        continue;
    input->left -= rest.left;
    const int result =
        schema_from_text(&sampling_schema, (const char *)rest.at, rest.left, sampling);
    return result ?: sampling->interval_us && sampling->duration_us ? 0 : -EINVAL;
}

void sampling_clear(struct sampling *sampling)
{
    schema_clear(&sampling_schema, sampling);
}
