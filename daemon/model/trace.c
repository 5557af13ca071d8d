#include "model/trace.h"

#include "base/alloc.h"
#include "base/text.h"

static const struct field function_fields[] = {
    FIELD(function, name, STRING),
    FIELD(function, module, STRING),
    FIELD(function, file_offset, HEX),
    FIELD(function, distance, U32),
};
static DEFINE_SCHEMA(function);

static const struct field search_fields[] = {
    FIELD(search, functions, LIST, .schema = &function_schema),
    FIELD(search, left_out, U32),
    FIELD(search, indirect, U32),
    FIELD(search, survey, STRING),
};
DEFINE_SCHEMA(search);

static const struct field folded_calls_fields[] = {
    FIELD(folded_calls, count, U64),
    FIELD(folded_calls, pid, U32),
    FIELD(folded_calls, tid, U32),
    FIELD(folded_calls, thread_name, STRING),
    FIELD(folded_calls, stack, OBJECT, .schema = &stack_schema, .always = true),
};
static DEFINE_SCHEMA(folded_calls);

static const struct field trace_fields[] = {
    FIELD(trace, function, STRING),
    FIELD(trace, matches, LIST, .schema = &function_schema, .always = true),
    FIELD(trace, matches_left_out, U32),
    FIELD(trace, close_names, STRING_LIST),
    FIELD(trace, calls, U64, .always = true),
    FIELD(trace, calls_over_rate, U64, .always = true),
    FIELD(trace, calls_lost, U64, .always = true),
    FIELD(trace, stacks, LIST, .schema = &folded_calls_schema, .always = true),
    FIELD(trace, remarks, STRING_LIST),
};
DEFINE_SCHEMA(trace);

void search_clear(struct search *search)
{
    schema_clear(&search_schema, search);
}

void trace_clear(struct trace *trace)
{
    schema_clear(&trace_schema, trace);
}

void search_add_close_name(struct search *search, const char *name, uint32_t distance)
{
    size_t place = 0;
    VEC_FOREACH(other, &search->functions) {
        const int order = COMPARE(other->distance, distance)
                              ?: COMPARE(strlen(other->name), strlen(name))
                                 ?: strcmp(other->name, name);
        if (order == 0)
            return;
        place += order < 0;
    }
    VEC_INSERT(&search->functions, place,
               (struct function){.name = string_copy(name), .distance = distance});
    if (search->functions.count > MAX_CLOSE_NAMES)
        free(search->functions.items[--search->functions.count].name);
}
