#include "cli/job/job_overview.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/duration.h"
#include "base/text.h"
#include "cli/job/job_tree.h"
#include "diagnose/ranks/judge.h"
#include "diagnose/slow/sampling.h"
#include "diagnose/slow/slowness.h"

/* Twice the longest default timeout of a collective, which is gloo's. */
#define LONGEST_UNNOTICED_STALL HOUR
/* A step of a healthy job can take this long. */
#define SHORTEST_HANG_MS 10000

static const struct field rank_set_fields[] = {
    FIELD(rank_set, ranks, STRING),
    FIELD(rank_set, count, U32),
    FIELD(rank_set, host, STRING),
};
static DEFINE_SCHEMA(rank_set);

static const struct field branch_fields[] = {
    FIELD(branch, depth, U32, .always = true),
    FIELD(branch, of, OBJECT, .schema = &rank_set_schema),
    FIELD(branch, frames, STRING_LIST, .always = true),
};
static DEFINE_SCHEMA(branch);

static const struct field job_overview_fields[] = {
    FIELD(job_overview, id, STRING),
    FIELD(job_overview, step, STRING),
    FIELD(job_overview, uid, U32, .always = true),
    FIELD(job_overview, world_size, U32),
    FIELD(job_overview, rank_count, U32, .always = true),
    FIELD(job_overview, host_count, U32, .always = true),
    FIELD(job_overview, is_live, BOOL),
    FIELD(job_overview, cause, STRING),
    FIELD(job_overview, why, STRING),
    FIELD(job_overview, next, STRING),
    FIELD(job_overview, silent_hosts, STRING_LIST),
    FIELD(job_overview, odd, OBJECT, .schema = &sighting_schema),
    FIELD(job_overview, first_failure, OBJECT, .schema = &sighting_schema),
    FIELD(job_overview, missing, LIST, .schema = &rank_set_schema),
    FIELD(job_overview, recovered, OBJECT, .schema = &rank_set_schema),
    FIELD(job_overview, story, LIST, .schema = &event_schema, .always = true),
    FIELD(job_overview, tree, LIST, .schema = &branch_schema, .always = true),
    FIELD(job_overview, remarks, STRING_LIST),
};
DEFINE_SCHEMA(job_overview);

void job_overview_clear(struct job_overview *job)
{
    schema_clear(&job_overview_schema, job);
}

static void copy_summary(const struct sighting *sighting, struct sighting *copy)
{
    schema_copy(&sighting_schema, sighting, copy);
}

static bool has_recovered(const struct sightings *sightings, const struct sighting *sighting)
{
    return VEC_SEARCH(&sightings->recovered_ids, &sighting->id, compare_strings) != NULL;
}

static bool is_of_step(const struct job_overview *job, const struct sighting *sighting)
{
    return string_same(sighting->step, job->step);
}

/* Each step numbers its ranks from 0 again. Of steps that were seen at once, the largest counts. */
static void choose_step(struct job_overview *job, const struct sightings *sightings)
{
    const struct sighting *latest = sightings->ranks.items;
    VEC_FOREACH(sighting, &sightings->ranks)
        if ((COMPARE(sighting->time_us, latest->time_us)
                 ?: COMPARE(sighting->world_size, latest->world_size)) > 0)
            latest = sighting;
    if (!latest)
        return;
    job->step = string_copy(latest->step);
    job->world_size = latest->world_size;
    VEC_FOREACH(sighting, &sightings->ranks)
        if (!is_of_step(job, sighting))
            string_list_add(
                &job->remarks,
                string_copy(job->is_live ? "the job has other steps, which are left out"
                                         : "earlier steps are left out; reach them with --until"));
}

static void find_first_failure(struct job_overview *job, const struct sightings *sightings)
{
    const struct sighting *first = NULL;
    VEC_FOREACH(alarm, &sightings->alarms)
        if ((!alarm->step || !job->step || is_of_step(job, alarm)) &&
            !has_recovered(sightings, alarm) && (!first || alarm->time_us < first->time_us))
            first = alarm;
    if (first)
        copy_summary(first, &job->first_failure);
}

static int compare_ranks_then_times(const void *left, const void *right)
{
    const struct sighting *a = left, *b = right;
    return COMPARE(a->rank_number, b->rank_number) ?: COMPARE(a->time_us, b->time_us);
}

static void keep_latest(const struct job_overview *job, const struct sightings *sightings,
                        sighting_list *latest)
{
    VEC_FOREACH(sighting, &sightings->ranks) {
        if (!is_of_step(job, sighting))
            continue;
        if (latest->count && VEC_END(latest)[-1]->rank_number == sighting->rank_number)
            latest->count--;
        VEC_PUSH(latest, sighting);
    }
}

/* A rank that was noted before this time has gone on, since no other came to wait for it. */
static uint64_t oldest_relevant_time(const struct job_overview *job,
                                     const struct sightings *sightings)
{
    uint64_t first_wait = UINT64_MAX;
    VEC_FOREACH(sighting, &sightings->ranks)
        if (cause_is_waiting(sighting->cause) && is_of_step(job, sighting))
            first_wait = MIN(first_wait, sighting->time_us);
    /* Nothing says when a noted wait has ended, so an alarm is the better mark. */
    const uint64_t trouble = job->first_failure.time_us ?: first_wait;
    return trouble == UINT64_MAX ? 0 : trouble - MIN(trouble, LONGEST_UNNOTICED_STALL);
}

/* The first record that blames the process. A rank that dies after it was seen waiting has only
 * timed out, or was torn down. */
static const struct sighting *blame_of(const struct sightings *sightings,
                                       const struct sighting *latest, uint64_t since)
{
    if (latest->time_us < since)
        return NULL;
    const struct sighting *first = latest;
    while (first > sightings->ranks.items && first[-1].rank_number == latest->rank_number &&
           first[-1].pid == latest->pid && string_equals(first[-1].host, latest->host) &&
           first[-1].time_us >= since && !has_recovered(sightings, first - 1))
        first--;
    for (const struct sighting *sighting = first; sighting <= latest; sighting++)
        if (sighting->is_blamed && (sighting == first || sighting->kind == INCIDENT_HANG))
            return sighting;
    return NULL;
}

static const struct sighting *find_first_blamed(const struct sightings *sightings,
                                                const sighting_list *ranks, uint64_t since)
{
    const struct sighting *first = NULL;
    VEC_FOREACH(rank, ranks) {
        const struct sighting *blame = blame_of(sightings, *rank, since);
        if (blame && (!first || blame->time_us < first->time_us))
            first = blame;
    }
    return first;
}

/* A death leaves no counters, and nor do the ranks that are torn down after a hang. */
static const struct sighting *latest_with_counters(const struct sightings *sightings,
                                                   const struct sighting *latest)
{
    const struct sighting *found = latest;
    while (!found->groups.count && !found->place.tid && found > sightings->ranks.items &&
           found[-1].rank_number == latest->rank_number && found[-1].pid == latest->pid &&
           string_equals(found[-1].host, latest->host) && !has_recovered(sightings, found - 1))
        found--;
    return found;
}

static int compare_places(const void *left, const void *right)
{
    const struct sighting *a = *(const struct sighting *const *)left;
    const struct sighting *b = *(const struct sighting *const *)right;
    return COMPARE(a->position, b->position) ?: COMPARE(a->rank_number, b->rank_number);
}

/* Only against a majority: where every rank is somewhere else, none is odd. */
static void find_rarest(struct job_overview *job, sighting_list *ranks)
{
    const struct sighting *rarest = NULL;
    size_t fewest = SIZE_MAX, most = 0;
    VEC_SORT(ranks, compare_places);
    for (size_t start = 0, end = 0; start < ranks->count; start = end) {
        while (end < ranks->count && ranks->items[end]->position == ranks->items[start]->position)
            end++;
        most = MAX(most, end - start);
        if (end - start < fewest && ranks->items[start]->frames.count) {
            fewest = end - start;
            rarest = ranks->items[start];
        }
    }
    if (!rarest || fewest == most || most * 2 <= ranks->count)
        return;
    copy_summary(rarest, &job->odd);
    string_replace(&job->odd.why,
                   string_format("only %zu rank%s at its place in the code, and %zu are at another",
                                 fewest, fewest == 1 ? " is" : "s are", most));
}

/* Returns the culprit, or NULL. */
static const struct sighting *judge_ranks(struct job_overview *job, const sighting_list *seen)
{
    if (!seen->count)
        return NULL;
    AUTO_FREE struct rank *all = alloc_zeroed(seen->count, sizeof(*all));
    AUTO(ranks_clear)
    struct ranks ranks = {.world_size = job->world_size, .departed = NO_RANK_NUMBER};
    for (size_t i = 0; i < seen->count; i++) {
        const struct sighting *each = seen->items[i];
        all[i] =
            (struct rank){each->rank_number, each->pid,          &each->groups,
                          &each->place,      .host = each->host, .is_suspect = each->is_blamed};
        VEC_PUSH(&ranks.list, &all[i]);
    }
    standings_compare(&ranks.list);
    const struct rank_verdict verdict = ranks_judge(&ranks, NULL, false);
    job->cause = string_copy(verdict.cause);
    job->why = verdict.why;
    job->next = verdict.next;
    return verdict.is_culprit ? seen->items[verdict.rank - all] : NULL;
}

static void drop_verdict(struct job_overview *job)
{
    string_replace(&job->cause, NULL);
    string_replace(&job->why, NULL);
    string_replace(&job->next, NULL);
}

/* A rank that died first comes before the counters, and they before what one node made of it. */
static void find_odd(struct job_overview *job, const struct sightings *sightings,
                     sighting_list *ranks)
{
    const uint64_t since = oldest_relevant_time(job, sightings);
    const struct sighting *blamed = find_first_blamed(sightings, ranks, since);
    sighting_list counted = {0};
    VEC_FOREACH(rank, ranks)
        if (latest_with_counters(sightings, *rank)->time_us >= since)
            VEC_PUSH(&counted, latest_with_counters(sightings, *rank));
    const struct sighting *culprit = judge_ranks(job, &counted);
    VEC_FREE(&counted);
    if (blamed && (!culprit || blamed->kind != INCIDENT_HANG)) {
        drop_verdict(job);
        copy_summary(blamed, &job->odd);
    } else if (culprit) {
        copy_summary(culprit, &job->odd);
        const bool adds = culprit->why && !string_equals(culprit->cause, job->cause);
        string_replace(&job->odd.why,
                       string_format("%s%s%s", job->why, adds ? ". Its node says: " : "",
                                     adds ? culprit->why : ""));
    } else if (!string_matches(job->cause, "collective-*")) {
        find_rarest(job, ranks);
    }
}

static void find_late(struct job_overview *job, const sighting_list *ranks)
{
    AUTO(sampled_job_clear) struct sampled_job sampled = {.has_ranks = true};
    VEC_FOREACH(rank, ranks)
        if ((*rank)->timeline.slices.count == SLICES_OF_A_PROFILE)
            VEC_PUSH(&sampled.workers, &(*rank)->timeline);
    if (sampled.workers.count < 2)
        return;
    AUTO(slowness_clear) struct slowness slowness = slowness_of_profile(&sampled);
    if (!string_equals(slowness.cause, LATE_RANK)) {
        string_replace(&job->why, string_format("%s, and no rank is steadily late; %s", job->why,
                                                slowness.others));
        return;
    }
    VEC_FOREACH(rank, ranks)
        if (&(*rank)->timeline == slowness.subject)
            copy_summary(*rank, &job->odd);
    job->cause = string_copy(slowness.cause);
    job->next = TAKE(slowness.next);
    string_replace(&job->why, TAKE(slowness.why));
    string_replace(&job->odd.look, TAKE(slowness.look));
}

/* A heartbeat can go on in a group of its own, so movement counts only while no wait is long. */
static void find_odd_live(struct job_overview *job, const sighting_list *ranks)
{
    uint64_t waited_ms = 0;
    bool has_moved = false;
    VEC_FOREACH(rank, ranks) {
        waited_ms = MAX(waited_ms, (*rank)->waited_ms);
        has_moved |= (*rank)->has_moved;
    }
    const bool is_brief = waited_ms < SHORTEST_HANG_MS;
    const struct sighting *culprit = has_moved && is_brief ? NULL : judge_ranks(job, ranks);
    if (culprit)
        copy_summary(culprit, &job->odd);
    if (!job->cause) {
        job->why = string_copy(has_moved      ? "the job is making progress: its collectives finish"
                               : ranks->count ? "no rank is known to wait for another"
                                              : NULL);
        if (has_moved)
            find_late(job, ranks);
        return;
    }
    if (job->silent_hosts.count && job->missing.count)
        string_replace(&job->next,
                       string_format("a node that does not answer is often the culprit: check its "
                                     "console%s%s",
                                     culprit ? ". Else " : ".", culprit ? job->next : ""));
    VEC_PUSH(&job->remarks,
             !waited_ms
                 ? string_copy("it is not known how long they have waited: ask again to be sure")
                 : string_format("the longest wait has lasted %s%s",
                                 duration_format(waited_ms * MILLISECOND).text,
                                 is_brief    ? ", so the job may only be slow"
                                 : has_moved ? ", but other collectives of the job still finish"
                                             : ""));
}

static void add_gap(struct job_overview *job, uint32_t start, uint32_t end, const char *host)
{
    if (start >= end)
        return;
    char *ranks =
        end - start == 1 ? string_format("%u", start) : string_format("%u-%u", start, end - 1);
    VEC_PUSH(&job->missing, (struct rank_set){ranks, end - start, string_copy(host)});
}

static void find_missing(struct job_overview *job, const sighting_list *by_rank)
{
    uint32_t next = 0;
    const char *previous_host = NULL;
    VEC_FOREACH(rank, by_rank) {
        const char *host = (*rank)->host;
        add_gap(job, next, MIN((*rank)->rank_number, job->world_size),
                string_equals(previous_host, host) ? host : NULL);
        next = (*rank)->rank_number + 1;
        previous_host = host;
    }
    add_gap(job, next, job->world_size, NULL);
}

static uint32_t count_hosts(const sighting_list *ranks)
{
    AUTO(string_list_clear) string_list hosts = {0};
    VEC_FOREACH(rank, ranks)
        if (rank == ranks->items || !string_equals(rank[-1]->host, (*rank)->host))
            string_list_add(&hosts, string_copy((*rank)->host));
    return hosts.count;
}

void job_overview_merge(struct job_overview *job, struct sightings *sightings)
{
    sighting_list latest = {0}, troubled = {0}, recovered = {0};
    VEC_SORT(&sightings->ranks, compare_ranks_then_times);
    VEC_SORT(&sightings->recovered_ids, compare_strings);
    choose_step(job, sightings);
    find_first_failure(job, sightings);
    keep_latest(job, sightings, &latest);
    job->rank_count = latest.count;
    job->host_count = count_hosts(&latest);
    find_missing(job, &latest);

    VEC_FOREACH(rank, &latest)
        VEC_PUSH(has_recovered(sightings, *rank) ? &recovered : &troubled, *rank);
    job->recovered = rank_set_of(recovered.items, recovered.count);
    if (job->is_live)
        find_odd_live(job, &troubled);
    else
        find_odd(job, sightings, &troubled);
    job_grow_tree(job, &troubled);
    VEC_FREE(&latest);
    VEC_FREE(&troubled);
    VEC_FREE(&recovered);
}
