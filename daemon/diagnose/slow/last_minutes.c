#include "diagnose/slow/last_minutes.h"

#include "base/alloc.h"
#include "base/duration.h"
#include "base/size.h"
#include "diagnose/slow/blame.h"
#include "diagnose/slow/compare.h"
#include "diagnose/slow/thresholds.h"
#include "diagnose/slow/wording.h"

#define FEWEST_SAMPLES 4
#define SMALLEST_SHARE 0.1
#define SMALLEST_GROWTH 1.1

static char *tell_doings(const struct timeline *timeline)
{
    AUTO(slice_clear) struct slice sum = timeline_latest(timeline, SLICES_IN_STALL_AFTER);
    const uint64_t step_us = timeline_step_time(timeline, SLICES_IN_STALL_AFTER);
    if (time_spent_total(&sum.places) < FEWEST_SAMPLES)
        return NULL;
    struct text text = {0};
    text_format(&text, "for %s it ", duration_format(sum.duration_us).text);
    if (step_us)
        text_format(&text, "made a step every %s, and ", step_label(step_us).text);
    const char *lead = "spent";
    for (enum time_use use = 0; use < USE_COUNT; use++) {
        if (slice_share(&sum, use) < SMALLEST_SHARE)
            continue;
        AUTO_FREE char *path = blame_slice(&sum, use);
        text_format(&text, "%s %u%% %s%s", lead, percent_of(slice_share(&sum, use)),
                    *lead == 's' ? "of its time " : "",
                    use == USE_OWN ? "in its own code, mostly " : "");
        tell_use(&text, use, path);
        lead = ";";
    }
    return text_take(&text);
}

/* NULL if no line was caught as it took memory. */
static char *find_growing_line(const struct slice *sum)
{
    AUTO(time_spent_clear) time_spent_list lines = {0};
    VEC_FOREACH(spent, &sum->places) {
        AUTO_FREE char *line = spent->grown_bytes ? path_own_line(spent->path) : NULL;
        if (line)
            time_spent_add(&lines, (struct time_spent){line, .grown_bytes = spent->grown_bytes});
    }
    const struct time_spent *most = lines.items;
    VEC_FOREACH(line, &lines)
        most = line->grown_bytes > most->grown_bytes ? line : most;
    return most ? string_copy(most->path) : NULL;
}

static void add_memory(struct incident *incident, const struct timeline *timeline)
{
    AUTO(slice_clear) struct slice sum = timeline_latest(timeline, SIZE_MAX);
    const struct oom_report *oom = &incident_subject(incident)->oom;
    const uint64_t first = sum.first_resident_bytes;
    const uint64_t last = oom->is_victim
                              ? oom->anonymous_bytes + oom->file_bytes + oom->shared_bytes
                              : sum.resident_bytes;
    if (!first)
        return;
    if ((double)last < SMALLEST_GROWTH * (double)first) {
        incident->memory =
            string_format("it held %s, and had not grown in %s", size_label(last).text,
                          duration_format(sum.duration_us).text);
        return;
    }
    AUTO_FREE char *line = find_growing_line(&sum);
    incident->memory = string_format("it grew from %s to %s in %s%s%s", size_label(first).text,
                                     size_label(last).text, duration_format(sum.duration_us).text,
                                     line ? ", most of all in " : "", string_or(line, ""));
    if (oom->is_victim && line)
        string_replace(&incident->why,
                       string_format("%s; it grew most in %s", incident->why, line));
}

void diagnose_last_minutes(struct incident *incident, const struct timeline *timeline,
                           uint64_t failed_at)
{
    struct timeline before = *timeline;
    while (before.slices.count && VEC_END(&before.slices)[-1].ended_at > failed_at)
        before.slices.count--;
    incident->before = tell_doings(&before);
    add_memory(incident, timeline);
}
