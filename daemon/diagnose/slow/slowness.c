#include "diagnose/slow/slowness.h"

#include "base/alloc.h"
#include "diagnose/slow/blame.h"
#include "diagnose/slow/thresholds.h"
#include "diagnose/slow/wording.h"

/* A rank whose lateness is this part of a slowdown is its cause. */
#define PART_OF_A_SLOWDOWN 0.7
/* A rank that has always waited so much only hands out work. */
#define WAIT_OF_A_MASTER 0.95
/* A profile leads with a wait that takes this much. */
#define TELLING_WAIT 0.2

static struct slice sum_of(const timeline_refs *timelines, const struct timeline *skipped,
                           size_t count)
{
    struct slice sum = {0};
    VEC_FOREACH(each, timelines) {
        if (*each == skipped)
            continue;
        AUTO(slice_clear) struct slice latest = timeline_latest(*each, count);
        slice_merge(&sum, &latest);
    }
    return sum;
}

struct culprit {
    enum time_use use;
    char *path;
};

/* Where `now` has the time that `usual`, times its weight, has not. */
static struct culprit find_culprit(const struct slice *now, const struct slice *usual,
                                   double weight, bool skips_waits)
{
    share_list shares = {0};
    blame_add(&shares, now, 1);
    blame_add(&shares, usual, -weight);
    const enum time_use use = blame_use(&shares, skips_waits);
    char *path = blame_path(&shares, use);
    VEC_FREE(&shares);
    return (struct culprit){use, path};
}

/* Takes `why` and the path. A wait for input is explained by what the loader's workers do. */
static struct slowness finish(const struct sampled_job *job, struct text *why,
                              struct culprit culprit)
{
    AUTO_FREE char *path = culprit.path;
    AUTO(slice_clear) struct slice helpers = sum_of(&job->helpers, NULL, SIZE_MAX);
    AUTO_FREE char *loading = culprit.use == USE_INPUT ? blame_slice(&helpers, USE_INPUT) : NULL;
    struct slowness slowness = {use_words[culprit.use].cause, .look = path_look(path),
                                .next = string_copy(use_words[culprit.use].next),
                                .subject = job->workers.items[0],
                                .own_line = path_own_line(loading ?: path)};
    tell_use(why, culprit.use, path);
    if (loading) {
        AUTO_FREE char *look = path_look(loading);
        text_format(why, "; its loader's workers are mostly in %s", slowness.own_line);
        string_replace(&slowness.look, string_format("%s; the job waits at %s", look,
                                                     string_or(slowness.look, "an unknown place")));
    }
    slowness.why = text_take(why);
    return slowness;
}

static struct slowness explain_lateness(const struct sampled_job *job, struct lateness lateness,
                                        size_t count)
{
    AUTO(slice_clear)
    struct slice own = timeline_latest(lateness.rank, count),
                 peers = sum_of(&job->workers, lateness.rank, count);
    struct text why = {0};
    text_format(
        &why,
        "rank %s is steadily late: the other ranks lose %u%% of their time to it, which it spends ",
        string_or(lateness.rank->rank, "?"), percent_of(lateness.lost));
    struct slowness slowness = finish(job, &why, find_culprit(&own, &peers, 1, true));
    slowness.cause = LATE_RANK;
    slowness.subject = lateness.rank;
    slowness.lost = lateness.lost;
    return slowness;
}

static struct slowness explain_slowdown(const struct sampled_job *job,
                                        const struct timeline *subject, struct slowdown slowdown,
                                        size_t count)
{
    AUTO(slice_clear) struct slice now = {0}, usual = {0};
    VEC_FOREACH(each, &job->workers) {
        const struct timeline *worker = *each;
        for (size_t i = 0; (job->has_ranks || worker == subject) && i < worker->slices.count; i++)
            slice_merge(i + count < worker->slices.count ? &usual : &now, &worker->slices.items[i]);
    }
    struct text why = {0};
    const double lost = 1 - 1 / slowdown.ratio;
    text_format(&why, "its steps take %.0f%% longer than they did: it loses %u%% of its time ",
                (slowdown.ratio - 1) * 100, percent_of(lost));
    struct slowness slowness =
        finish(job, &why, find_culprit(&now, &usual, 1 / slowdown.ratio, false));
    slowness.subject = subject;
    slowness.lost = lost;
    return slowness;
}

static bool is_late(struct lateness lateness, double sureness)
{
    return lateness.rank && lateness.lost - lateness.error >= SMALLEST_LOSS &&
           lateness.lost >= sureness * lateness.error;
}

/* Ranks keep one pace, so most of those whose pace is known must agree. */
static const struct timeline *find_slower(const struct sampled_job *job, size_t count,
                                          struct slowdown *found)
{
    const struct timeline *slower = NULL;
    size_t known = 0, sure = 0;
    VEC_FOREACH(worker, &job->workers) {
        const struct slowdown slowdown = compare_with_past(*worker, count);
        known += slowdown.usual_step_us != 0;
        sure += slowdown.is_sure;
        if (slowdown.is_sure && !slower) {
            slower = *worker;
            *found = slowdown;
        }
    }
    return !job->has_ranks || 2 * sure >= known ? slower : NULL;
}

static void add_pace(struct slowness *slowness, const struct sampled_job *job,
                     struct slowdown slowdown, size_t count)
{
    AUTO(slice_clear) struct slice sum = sum_of(&job->workers, NULL, count);
    const uint64_t step_us = slowdown.step_us ?: timeline_step_time(slowness->subject, count);
    struct text others = {0};
    if (step_us)
        text_format(&others, "a step takes %s", step_label(step_us).text);
    if (slowdown.usual_step_us)
        text_format(&others, ", and used to take %s", step_label(slowdown.usual_step_us).text);
    text_separate(&others, "; ");
    text_add(&others, "the time goes to: ");
    tell_shares(&others, &sum);
    slowness->others = text_take(&others);
}

static struct slowness judge_latest(const struct sampled_job *job, size_t count)
{
    struct slowdown slowdown = {0};
    const struct timeline *slower = find_slower(job, count, &slowdown);
    const struct lateness lateness =
        job->has_ranks ? compare_ranks(&job->workers, count) : (struct lateness){0};
    struct slowness slowness = {0};
    if ((is_late(lateness, SURE_FOR_A_NOTE) && lateness.lost < WAIT_OF_A_MASTER) ||
        (slower && lateness.rank && lateness.lost >= PART_OF_A_SLOWDOWN * (1 - 1 / slowdown.ratio)))
        slowness = explain_lateness(job, lateness, count);
    else if (slower)
        slowness = explain_slowdown(job, slower, slowdown, count);
    if (string_equals(slowness.next, use_words[USE_CPU_QUEUE].next) && count < SLICES_OF_A_CPU_WAIT)
        slowness_clear(&slowness);
    if (slowness.cause)
        add_pace(&slowness, job, slower ? slowdown : (struct slowdown){0}, count);
    return slowness;
}

struct slowness slowness_of_history(const struct sampled_job *job, size_t count)
{
    struct slowness slowness = {0};
    for (size_t tried = FEWEST_SLICES; !slowness.cause && tried <= MIN(count, MOST_SLICES);
         tried += 2)
        slowness = judge_latest(job, tried);
    return slowness;
}

static struct slowness explain_shares(const struct sampled_job *job)
{
    AUTO(slice_clear) struct slice sum = sum_of(&job->workers, NULL, SIZE_MAX);
    enum time_use use = USE_INPUT;
    for (enum time_use other = use; other < USE_COUNT; other++)
        use = slice_share(&sum, other) > slice_share(&sum, use) ? other : use;
    use = slice_share(&sum, use) >= MIN(TELLING_WAIT, slice_share(&sum, USE_OWN)) &&
                  slice_share(&sum, use) > 0
              ? use
              : USE_OWN;
    const bool has_peers = job->has_ranks && job->workers.count > 1;
    const bool is_unclear =
        has_peers && job->has_only_python && compare_lines(&job->workers, SIZE_MAX);
    struct text why = {0};
    text_format(&why, "%s %u%% of its time ",
                is_unclear  ? "the ranks differ, so one may be late; the job spends"
                : has_peers ? "no rank here is steadily late; the job spends"
                            : "it spends",
                percent_of(slice_share(&sum, use)));
    text_add(&why, use == USE_OWN ? "in its own code, most of that " : "");
    struct slowness slowness = finish(job, &why, (struct culprit){use, blame_slice(&sum, use)});
    if (is_unclear || use == USE_OWN || use == USE_GPU) {
        slowness.cause = NULL;
        string_replace(
            &slowness.next,
            string_copy(is_unclear ? "leave out --python: native frames show which ranks wait."
                        : use == USE_OWN ? "--svg draws every call that takes time."
                                         : "the host keeps the GPU busy, or else it waits for "
                                           "another node; a GPU profiler shows the rest."));
    }
    return slowness;
}

struct slowness slowness_of_profile(const struct sampled_job *job)
{
    size_t count = SIZE_MAX;
    VEC_FOREACH(worker, &job->workers)
        count = MIN(count, (*worker)->slices.count);
    const struct lateness lateness =
        job->has_ranks && count ? compare_ranks(&job->workers, count) : (struct lateness){0};
    struct slowness slowness = is_late(lateness, SURE_FOR_A_PROFILE)
                                   ? explain_lateness(job, lateness, count)
                                   : explain_shares(job);
    add_pace(&slowness, job, (struct slowdown){0}, SIZE_MAX);
    return slowness;
}

void slowness_clear(struct slowness *slowness)
{
    free(slowness->why);
    free(slowness->look);
    free(slowness->others);
    free(slowness->next);
    free(slowness->own_line);
    *slowness = (struct slowness){0};
}

void sampled_job_clear(struct sampled_job *job)
{
    VEC_FREE(&job->workers);
    VEC_FREE(&job->helpers);
}
