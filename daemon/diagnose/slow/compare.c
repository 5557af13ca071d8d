#include "diagnose/slow/compare.h"

#include <math.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "diagnose/slow/thresholds.h"

#define CHANGES_PER_RESTART 4 /* a loop that restarts more often is seen only by chance */
#define SMALLEST_DIFFERENCE 0.07
#define SURE_FOR_A_LOOK 4
#define SMALLEST_OVERLAP 0.2

static const struct slice *first_of_latest(const struct timeline *timeline, size_t count)
{
    return VEC_END(&timeline->slices) - MIN(count, timeline->slices.count);
}

#define FOREACH_LATEST(slice, timeline, count)                                                     \
    for (const struct slice *slice = (timeline)->slices.items ? first_of_latest(timeline, count)   \
                                                              : NULL;                              \
         slice && slice < VEC_END(&(timeline)->slices); slice++)

struct slice timeline_latest(const struct timeline *timeline, size_t count)
{
    struct slice sum = {0};
    FOREACH_LATEST(slice, timeline, count)
        slice_merge(&sum, slice);
    return sum;
}

/* Numbers of one kind, one from each slice. */
typedef VEC(double) series;

static int compare_doubles(const void *left, const void *right)
{
    return COMPARE(*(const double *)left, *(const double *)right);
}

static double median_of(series *values)
{
    VEC_SORT(values, compare_doubles);
    return values->count ? values->items[values->count / 2] : 0;
}

static double mean_of(const series *values)
{
    double sum = 0;
    VEC_FOREACH(value, values)
        sum += *value;
    return sum / (double)MAX(values->count, 1);
}

/* Of the mean. */
static double error_of(const series *values)
{
    const double mean = mean_of(values), count = (double)values->count;
    double squares = 0;
    VEC_FOREACH(value, values)
        squares += (*value - mean) * (*value - mean);
    return count < 2 ? INFINITY : sqrt(squares / (count - 1) / count);
}

/* What chance alone makes of the difference between two shares. */
static double error_of_samples(double a, double b, uint64_t samples)
{
    return sqrt((a * (1 - a) + b * (1 - b)) / (double)MAX(samples, 1));
}

static bool is_most(size_t part, size_t whole)
{
    return 4 * part >= 3 * whole;
}

static double wait_of(const struct slice *slice)
{
    return slice_share(slice, USE_RANKS) + slice_share(slice, USE_GPU);
}

static double mean_wait(const struct timeline *rank, size_t count)
{
    double sum = 0;
    FOREACH_LATEST(slice, rank, count)
        sum += wait_of(slice);
    return sum / (double)count;
}

/* While one rank evaluates or saves, the others stay at one place. */
static bool makes_steps(const struct timeline *rank, size_t count)
{
    size_t moving = 0;
    FOREACH_LATEST(slice, rank, count)
        moving += slice->places.count > 1 || slice->loops.count;
    return is_most(moving, count);
}

struct lateness compare_ranks(const timeline_refs *ranks, size_t count)
{
    if (ranks->count < 2)
        return (struct lateness){0};
    const struct timeline *late = ranks->items[0];
    VEC_FOREACH(rank, ranks) {
        if ((*rank)->slices.count < count)
            return (struct lateness){0};
        late = mean_wait(late, count) <= mean_wait(*rank, count) ? late : *rank;
    }
    size_t waiting = 0;
    VEC_FOREACH(rank, ranks)
        waiting += makes_steps(*rank, count) &&
                   mean_wait(*rank, count) > mean_wait(late, count) + SMALLEST_LOSS / 2;
    if (!is_most(waiting, ranks->count - 1))
        return (struct lateness){0};
    series losses = {0}, waits = {0};
    uint64_t samples = 0;
    for (size_t i = 0; i < count; i++) {
        const struct slice *own = first_of_latest(late, count) + i;
        waits.count = 0;
        VEC_FOREACH(rank, ranks)
            if (*rank != late)
                VEC_PUSH(&waits, wait_of(first_of_latest(*rank, count) + i));
        VEC_PUSH(&losses, (waits.count > 2 ? median_of(&waits) : mean_of(&waits)) - wait_of(own));
        samples += time_spent_total(&own->places);
    }
    const double lost = mean_of(&losses), own = mean_wait(late, count);
    const double error =
        MAX(error_of(&losses), error_of_samples(own, MIN(own + MAX(lost, 0), 1), samples));
    VEC_FREE(&losses);
    VEC_FREE(&waits);
    return (struct lateness){late, lost, error};
}

static uint64_t samples_at(const struct slice *slice, const char *path)
{
    uint64_t samples = 0;
    for (size_t i = VEC_COUNT_BEFORE(&slice->places, each, strcmp(each->path, path) < 0);
         i < slice->places.count && strcmp(slice->places.items[i].path, path) == 0; i++)
        samples += slice->places.items[i].samples;
    return samples;
}

uint64_t compare_lines(const timeline_refs *ranks, size_t count)
{
    AUTO(slice_clear) struct slice all = {0};
    VEC_FOREACH(rank, ranks)
        FOREACH_LATEST(slice, *rank, count)
            slice_merge(&all, slice);
    const uint64_t total = time_spent_total(&all.places);
    double largest = SMALLEST_DIFFERENCE;
    uint64_t digest = 0;
    VEC_FOREACH(rank, ranks) {
        AUTO(slice_clear) struct slice own = timeline_latest(*rank, count);
        const uint64_t own_total = time_spent_total(&own.places);
        for (size_t i = 0; own_total && own_total < total && i < all.places.count; i++) {
            const char *path = all.places.items[i].path;
            const uint64_t samples = samples_at(&own, path);
            const double share = (double)samples / (double)own_total;
            const double others =
                (double)(samples_at(&all, path) - samples) / (double)(total - own_total);
            if (others - share <
                MAX(largest, SURE_FOR_A_LOOK * error_of_samples(share, others, own_total)))
                continue;
            largest = others - share;
            digest = hash_string(hash_number(HASH_START, (*rank)->pid), path) ?: 1;
        }
    }
    return digest;
}

/* 0 if no round of that loop was timed in the slice. */
static double step_time_in(const struct slice *slice, uint64_t key)
{
    const struct loop_pace *loop = slice_find_loop(slice, key);
    return loop && loop->steps ? (double)loop->time_us / (double)loop->steps : 0;
}

/* The outermost loop that goes on in most of the slices. A loop further in can keep its pace while
 * the job slows down. Returns its key, or 0. */
static uint64_t find_steps(const struct timeline *timeline, size_t count)
{
    AUTO(slice_clear) struct slice sum = timeline_latest(timeline, count);
    const struct loop_pace *best = NULL;
    VEC_FOREACH(loop, &sum.loops) {
        size_t slices = 0;
        FOREACH_LATEST(slice, timeline, count)
            slices += step_time_in(slice, loop->key) > 0;
        if (2 * slices > MIN(count, timeline->slices.count) &&
            loop->changes >= CHANGES_PER_RESTART * loop->restarts &&
            (!best || loop->depth < best->depth))
            best = loop;
    }
    return best ? best->key : 0;
}

uint64_t timeline_step_time(const struct timeline *timeline, size_t count)
{
    AUTO(slice_clear) struct slice sum = timeline_latest(timeline, count);
    return (uint64_t)step_time_in(&sum, find_steps(timeline, count));
}

/* Older slices have been merged, so each counts by its length. */
static series list_past_steps(const struct timeline *timeline, size_t count, uint64_t key)
{
    series times = {0};
    const struct slice *first = first_of_latest(timeline, count);
    const uint64_t unit =
        MAX(first->duration_us, timeline->slices.items->duration_us / MOST_SLICES) ?: 1;
    for (const struct slice *slice = timeline->slices.items; slice < first; slice++) {
        const double time = step_time_in(slice, key);
        for (uint64_t i = 0;
             time > 0 && i < MAX(MIN(slice->duration_us / unit, 4ULL * MOST_SLICES), 1); i++)
            VEC_PUSH(&times, log(time));
    }
    return times;
}

/* Of the median, which an evaluation among the slices does not move. */
static double error_of_median(series *values)
{
    const double median = median_of(values), normal_deviations = 1.86;
    VEC_FOREACH(value, values)
        *value = fabs(*value - median);
    return normal_deviations * median_of(values) / sqrt((double)values->count);
}

/* One counter can serve two loops, and one loop two callers. A job that has only become slower is
 * still seen at the places of its faster slices. */
static bool does_the_same_work(const struct timeline *timeline, size_t count, uint64_t key,
                               struct slowdown slowdown)
{
    AUTO(slice_clear) struct slice now = timeline_latest(timeline, count / 2);
    size_t faster = 0, alike = 0;
    for (const struct slice *slice = timeline->slices.items;
         slice < first_of_latest(timeline, count); slice++) {
        const double time = step_time_in(slice, key);
        if (time <= 0 || (uint64_t)time > slowdown.usual_step_us + 1)
            continue;
        uint64_t kept = 0;
        VEC_FOREACH(place, &slice->places)
            kept += *place->path && samples_at(&now, place->path) ? place->samples : 0;
        faster++;
        alike += (double)kept * slowdown.ratio >=
                 SMALLEST_OVERLAP * (double)time_spent_total(&slice->places);
    }
    return 2 * alike > faster;
}

struct slowdown compare_with_past(const struct timeline *timeline, size_t count)
{
    const uint64_t key = timeline->slices.count > count ? find_steps(timeline, count) : 0;
    if (!key)
        return (struct slowdown){0};
    series past = list_past_steps(timeline, count, key), now = {0};
    FOREACH_LATEST(slice, timeline, count)
        if (step_time_in(slice, key) > 0)
            VEC_PUSH(&now, log(step_time_in(slice, key)));
    const double latest = median_of(&now), usual = median_of(&past);
    struct slowdown slowdown = {(uint64_t)exp(latest)};
    if (past.count >= SLICES_OF_A_USUAL_PACE && now.count > 1) {
        slowdown.usual_step_us = (uint64_t)exp(usual);
        slowdown.ratio = exp(latest - usual);
        /* All but one of the slices must have most of it. */
        slowdown.is_sure = slowdown.ratio >= SMALLEST_SLOWDOWN &&
                           now.items[1] - usual >= (latest - usual) / 2 &&
                           mean_of(&now) - usual >=
                               SURE_FOR_A_NOTE * hypot(error_of(&now), error_of_median(&past)) &&
                           does_the_same_work(timeline, count, key, slowdown);
    }
    VEC_FREE(&past);
    VEC_FREE(&now);
    return slowdown;
}
