#include "cli/job/story.h"

#include "base/alloc.h"
#include "base/text.h"

#define MAX_RANGES 16

static const struct field event_fields[] = {
    FIELD(event, time_us, U64),
    FIELD(event, id, STRING),
    FIELD(event, kind, ENUM, .names = incident_kind_names, .always = true),
    FIELD(event, cause, STRING),
    FIELD(event, is_alarm, BOOL, .always = true),
    FIELD(event, host, STRING),
    FIELD(event, rank, STRING),
    FIELD(event, pid, U32),
    FIELD(event, why, STRING),
    FIELD(event, look, STRING),
    FIELD(event, more, U32),
    FIELD(event, more_ranks, STRING),
};
DEFINE_SCHEMA(event);

void story_add(event_list *story, const struct incident *incident)
{
    const struct process *subject = incident_subject(incident);
    const struct event event = {
        .id = incident->id,
        .host = incident->host,
        .rank = subject->identity.rank,
        .cause = incident->cause,
        .why = incident->why,
        .look = incident_closes_hang(incident) ? NULL : incident->look,
        .time_us = incident->time_us,
        .pid = subject->pid,
        .kind = incident->kind,
        .is_alarm = incident_is_alarm(incident),
        .more = MAX(incident->repeats, 1) - 1,
    };
    schema_copy(&event_schema, &event, VEC_PUSH(story, (struct event){0}));
}

static int compare_times(const void *left, const void *right)
{
    const struct event *a = left, *b = right;
    return COMPARE(a->time_us, b->time_us) ?: COMPARE(b->is_alarm, a->is_alarm);
}

/* What comes after a recovery is a new episode, however alike. */
static size_t find_like(const event_list *told, const struct event *event)
{
    for (size_t i = told->count; i-- > 0;) {
        const struct event *earlier = &told->items[i];
        if (earlier->kind == event->kind && earlier->is_alarm == event->is_alarm &&
            string_same(earlier->cause, event->cause))
            return i;
        if (earlier->kind == INCIDENT_RECOVERED || event->kind == INCIDENT_RECOVERED)
            break;
    }
    return told->count;
}

typedef VEC(uint32_t) rank_list;

static void add_rank(rank_list *ranks, uint32_t rank)
{
    const size_t at = VEC_COUNT_BEFORE(ranks, each, *each < rank);
    if (at == ranks->count || ranks->items[at] != rank)
        VEC_INSERT(ranks, at, rank);
}

void story_condense(event_list *story)
{
    event_list told = {0};
    AUTO_FREE rank_list *ranks = alloc_zeroed(story->count, sizeof(*ranks));
    VEC_SORT(story, compare_times);
    VEC_FOREACH(event, story) {
        const size_t at = find_like(&told, event);
        if (at == told.count) {
            VEC_PUSH(&told, *event);
            continue;
        }
        told.items[at].more += event->more + 1;
        if (event->rank)
            add_rank(&ranks[at], strtoul(event->rank, NULL, 10));
        schema_clear(&event_schema, event);
    }
    for (size_t i = 0; i < told.count; i++) {
        struct text text = {0};
        text_add_ranges(&text, ranks[i].items, ranks[i].count, MAX_RANGES);
        told.items[i].more_ranks = text_take(&text);
        VEC_FREE(&ranks[i]);
    }
    VEC_FREE(story);
    *story = told;
}
