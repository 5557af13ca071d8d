#include "service/slow/history.h"

#include "base/text.h"
#include "diagnose/slow/thresholds.h"

#define OLDER_SLICES 14
#define MAX_PLACES 64
#define MAX_PATH_BYTES 2048

static void merge_shortest_pair(struct timeline *timeline)
{
    struct slice *slices = timeline->slices.items;
    size_t first = 0;
    for (size_t i = 1; i < OLDER_SLICES; i++)
        if (slices[i].duration_us + slices[i + 1].duration_us <
            slices[first].duration_us + slices[first + 1].duration_us)
            first = i;
    slice_merge(&slices[first], &slices[first + 1]);
    time_spent_prune(&slices[first].places, MAX_PLACES);
    slice_clear(&slices[first + 1]);
    VEC_REMOVE(&timeline->slices, first + 1);
}

static void close_slice(struct history *history)
{
    VEC_PUSH(&history->timeline.slices, TAKE(history->open));
    history->fresh = MIN(history->fresh + 1, MOST_SLICES);
    if (history->timeline.slices.count > OLDER_SLICES + MOST_SLICES)
        merge_shortest_pair(&history->timeline);
}

void history_add(struct history *history, const struct slice *report, uint64_t length)
{
    VEC_FOREACH(spent, &report->places)
        if (spent->path && strlen(spent->path) > MAX_PATH_BYTES)
            *spent->path = '\0';
    slice_merge(&history->open, report);
    time_spent_prune(&history->open.places, MAX_PLACES);
    if (report->loops.count)
        history->stepped_at = report->ended_at;
    if (history->open.duration_us + report->duration_us / 2 >= length)
        close_slice(history);
}

void history_break(struct history *history)
{
    if (history->open.duration_us)
        close_slice(history);
    history->fresh = 0;
}

bool history_is_idle(const struct history *history, size_t count)
{
    if (history->fresh < count)
        return false;
    const struct slice *first = VEC_END(&history->timeline.slices) - count;
    for (const struct slice *slice = first; slice < first + count; slice++)
        if (slice->loops.count || slice->places.count > 1 ||
            slice->places.count != first->places.count ||
            (slice->places.count &&
             !string_equals(slice->places.items->path, first->places.items->path)))
            return false;
    return true;
}

struct timeline history_whole(const struct history *history)
{
    struct timeline whole = {history->timeline.pid};
    VEC_FOREACH(slice, &history->timeline.slices)
        VEC_PUSH(&whole.slices, *slice);
    if (history->open.duration_us)
        VEC_PUSH(&whole.slices, history->open);
    return whole;
}

void slice_mark_waits(struct slice *slice, const time_spent_list *waits)
{
    if (!waits->count)
        return;
    AUTO(time_spent_clear) time_spent_list places = TAKE(slice->places);
    VEC_FOREACH(place, &places) {
        VEC_FOREACH(wait, waits)
            if ((place->use == USE_OWN || place->use == USE_CPU_QUEUE) &&
                string_equals(place->path, wait->path))
                place->use = wait->use;
        time_spent_add(&slice->places, *place);
    }
}

void history_mark_waits(struct history *history, const time_spent_list *waits)
{
    VEC_FOREACH(slice, &history->timeline.slices)
        slice_mark_waits(slice, waits);
    slice_mark_waits(&history->open, waits);
}

void history_clear(struct history *history)
{
    timeline_clear(&history->timeline);
    slice_clear(&history->open);
}
