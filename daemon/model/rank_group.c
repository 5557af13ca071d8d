#include "model/rank_group.h"

#include "base/alloc.h"
#include "base/text.h"

static const struct field collective_fields[] = {
    FIELD(collective, number, U64),       FIELD(collective, name, STRING),
    FIELD(collective, elements, U64),     FIELD(collective, caller, STRING),
    FIELD(collective, is_recorded, BOOL), FIELD(collective, age_us, U64),
};
static DEFINE_SCHEMA(collective);

static const struct field rank_group_fields[] = {
    FIELD(rank_group, backend, STRING),
    FIELD(rank_group, name, STRING),
    FIELD(rank_group, rank, U32, .always = true),
    FIELD(rank_group, size, U32),
    FIELD(rank_group, members, STRING),
    FIELD(rank_group, timeout_ms, U64),
    FIELD(rank_group, has_timed_out, BOOL),
    FIELD(rank_group, transfer_age_us, U64),
    FIELD(rank_group, has_enqueued, BOOL),
    FIELD(rank_group, has_completed, BOOL),
    FIELD(rank_group, enqueued, U64),
    FIELD(rank_group, completed, U64),
    FIELD(rank_group, launches, STRING),
    FIELD(rank_group, collectives, LIST, .schema = &collective_schema),
};
DEFINE_SCHEMA(rank_group);

static const struct field rank_place_fields[] = {
    FIELD(rank_place, tid, U32),
    FIELD(rank_place, call, STRING),
    FIELD(rank_place, depth, U32),
    FIELD(rank_place, is_on_gpu, BOOL),
    FIELD(rank_place, is_at_rendezvous, BOOL),
    FIELD(rank_place, is_leaving, BOOL),
};
DEFINE_SCHEMA(rank_place);

void rank_groups_clear(rank_group_list *groups)
{
    VEC_FOREACH(group, groups)
        schema_clear(&rank_group_schema, group);
    VEC_FREE(groups);
}

char *collective_name_of_type(const char *type)
{
    AUTO_FREE char *lower = string_lower(type + (*type == '_'));
    if (string_equals(lower, "coalesced"))
        return string_copy("coalesced collective");
    if (string_starts_with(lower, "alltoall"))
        return string_format("all_to_all%s", lower + strlen("alltoall"));
    return string_starts_with(lower, "all") ? string_format("all_%s", lower + strlen("all"))
                                            : TAKE(lower);
}

const struct collective *rank_group_find(const struct rank_group *group, uint64_t number)
{
    VEC_FOREACH(collective, &group->collectives)
        if (collective->number == number && collective->name)
            return collective;
    return NULL;
}
