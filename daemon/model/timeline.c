#include "model/timeline.h"

#include "base/alloc.h"
#include "base/text.h"

#define MAX_LOOPS 32

const char *const time_use_names[] = {"own", "input", "ranks",    "gpu",
                                      "gil", "gc",    "cpu-wait", NULL};

static const struct field time_spent_fields[] = {
    FIELD(time_spent, path, STRING, .always = true),
    FIELD(time_spent, use, ENUM, .names = time_use_names, .always = true),
    FIELD(time_spent, samples, U32, .always = true),
    FIELD(time_spent, grown_bytes, U64),
};
DEFINE_SCHEMA(time_spent);

static const struct field loop_pace_fields[] = {
    FIELD(loop_pace, key, HEX),      FIELD(loop_pace, depth, U32), FIELD(loop_pace, changes, U32),
    FIELD(loop_pace, restarts, U32), FIELD(loop_pace, steps, U64), FIELD(loop_pace, time_us, U64),
};
static DEFINE_SCHEMA(loop_pace);

static const struct field slice_fields[] = {
    FIELD(slice, duration_us, U64),
    FIELD(slice, first_resident_bytes, U64),
    FIELD(slice, resident_bytes, U64),
    FIELD(slice, places, LIST, .schema = &time_spent_schema),
    FIELD(slice, loops, LIST, .schema = &loop_pace_schema),
};
DEFINE_SCHEMA(slice);

static const struct field timeline_fields[] = {
    FIELD(timeline, pid, U32),
    FIELD(timeline, rank, STRING),
    FIELD(timeline, is_helper, BOOL),
    FIELD(timeline, slices, LIST, .schema = &slice_schema),
    FIELD(timeline, stacks, LIST, .schema = &time_spent_schema),
    FIELD(timeline, remarks, STRING_LIST),
    FIELD(timeline, failure, STRING),
};
DEFINE_SCHEMA(timeline);

static int compare_spent(const struct time_spent *a, const struct time_spent *b)
{
    return strcmp(a->path, b->path) ?: COMPARE(a->use, b->use);
}

void time_spent_add(time_spent_list *list, struct time_spent spent)
{
    char none[] = "";
    spent.path = spent.path ?: none;
    const size_t at = VEC_COUNT_BEFORE(list, each, compare_spent(each, &spent) < 0);
    if (at == list->count || compare_spent(&list->items[at], &spent) != 0)
        VEC_INSERT(list, at, (struct time_spent){string_copy(spent.path), spent.use});
    list->items[at].samples += spent.samples;
    list->items[at].grown_bytes += spent.grown_bytes;
}

void time_spent_clear(time_spent_list *list)
{
    VEC_FOREACH(spent, list)
        free(spent->path);
    VEC_FREE(list);
}

uint64_t time_spent_total(const time_spent_list *list)
{
    uint64_t total = 0;
    VEC_FOREACH(spent, list)
        total += spent->samples;
    return total;
}

/* A mebibyte of growth counts for as much as a sample. */
static int compare_weights(const void *left, const void *right)
{
    const struct time_spent *a = left, *b = right;
    return COMPARE(b->samples + b->grown_bytes / MIB, a->samples + a->grown_bytes / MIB);
}

void time_spent_prune(time_spent_list *list, size_t kept)
{
    if (list->count <= kept)
        return;
    AUTO(time_spent_clear) time_spent_list all = TAKE(*list);
    VEC_SORT(&all, compare_weights);
    for (size_t i = 0; i < all.count; i++) {
        struct time_spent spent = all.items[i];
        spent.path = i < kept ? spent.path : NULL;
        time_spent_add(list, spent);
    }
}

struct loop_pace *slice_find_loop(const struct slice *slice, uint64_t key)
{
    VEC_FOREACH(loop, &slice->loops)
        if (loop->key == key)
            return loop;
    return NULL;
}

void slice_merge(struct slice *slice, const struct slice *later)
{
    slice->duration_us += later->duration_us;
    slice->ended_at = MAX(slice->ended_at, later->ended_at);
    slice->first_resident_bytes = slice->first_resident_bytes ?: later->first_resident_bytes;
    slice->resident_bytes = later->resident_bytes ?: slice->resident_bytes;
    VEC_FOREACH(spent, &later->places)
        time_spent_add(&slice->places, *spent);
    VEC_FOREACH(loop, &later->loops) {
        struct loop_pace *sum = slice_find_loop(slice, loop->key);
        if (!sum && slice->loops.count == MAX_LOOPS)
            continue;
        sum = sum ?: VEC_PUSH(&slice->loops, (struct loop_pace){loop->key, loop->depth});
        sum->changes += loop->changes;
        sum->restarts += loop->restarts;
        sum->steps += loop->steps;
        sum->time_us += loop->time_us;
    }
}

void slice_clear(struct slice *slice)
{
    schema_clear(&slice_schema, slice);
}

double slice_share(const struct slice *slice, enum time_use use)
{
    uint64_t samples = 0;
    VEC_FOREACH(spent, &slice->places)
        samples += spent->use == use ? spent->samples : 0;
    return samples ? (double)samples / (double)time_spent_total(&slice->places) : 0;
}

void timeline_clear(struct timeline *timeline)
{
    schema_clear(&timeline_schema, timeline);
}

void timeline_list_clear(timeline_list *timelines)
{
    VEC_FOREACH(timeline, timelines)
        timeline_clear(timeline);
    VEC_FREE(timelines);
}
