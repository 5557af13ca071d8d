#include "cli/list/tally.h"

#include "base/alloc.h"
#include "base/text.h"

static const struct field bug_fields[] = {
    FIELD(bug, fingerprint, STRING),
    FIELD(bug, kind, STRING),
    FIELD(bug, cause, STRING),
    FIELD(bug, command, STRING),
    FIELD(bug, latest_id, STRING),
    FIELD(bug, incidents, U64),
    FIELD(bug, first_us, U64),
    FIELD(bug, last_us, U64),
    FIELD(bug, hosts, STRING_LIST, .always = true),
};
DEFINE_SCHEMA(bug);

/* A recovery may have its hang's fingerprint, and is no second case of the bug. */
static int compare_keys(const struct bug *a, const struct bug *b)
{
    return strcmp(string_or(a->fingerprint, ""), string_or(b->fingerprint, ""))
               ?: strcmp(a->kind, b->kind)
               ?: strcmp(string_or(a->cause, ""), string_or(b->cause, ""));
}

static struct bug *bug_of(struct tally *tally, const struct incident_row *row)
{
    const struct bug key = {.fingerprint = row->fingerprint,
                            .kind = row->kind,
                            .cause = row->cause,
                            .first_us = row->time_us};
    const size_t place = VEC_COUNT_BEFORE(&tally->bugs, each, compare_keys(each, &key) < 0);
    if (place < tally->bugs.count && compare_keys(&tally->bugs.items[place], &key) == 0)
        return &tally->bugs.items[place];
    struct bug bug;
    schema_copy(&bug_schema, &key, &bug);
    return VEC_INSERT(&tally->bugs, place, bug);
}

void tally_add(struct tally *tally, const struct incident_row *row)
{
    struct bug *bug = bug_of(tally, row);
    const uint32_t repeats = strtoul(string_or(row->repeats, "1"), NULL, 10);
    bug->incidents += MAX(repeats, 1);
    bug->first_us = MIN(bug->first_us, row->time_us);
    if (row->time_us >= bug->last_us) {
        bug->last_us = row->time_us;
        string_replace(&bug->command, string_copy(row->command));
        string_replace(&bug->latest_id, string_copy(row->id));
    }
    if (row->host)
        string_list_add(&bug->hosts, string_copy(row->host));
}

static int compare_frequency(const void *left, const void *right)
{
    const struct bug *a = left, *b = right;
    return COMPARE(b->incidents, a->incidents) ?: compare_keys(a, b);
}

void tally_sort(struct tally *tally)
{
    VEC_SORT(&tally->bugs, compare_frequency);
}

void tally_clear(struct tally *tally)
{
    VEC_FOREACH(bug, &tally->bugs)
        schema_clear(&bug_schema, bug);
    VEC_FREE(&tally->bugs);
}
