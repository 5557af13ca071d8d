#include "service/slow/slow_jobs.h"

#include <syslog.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "diagnose/diagnose.h"
#include "diagnose/fingerprint.h"
#include "diagnose/slow/slowness.h"
#include "diagnose/slow/thresholds.h"
#include "diagnose/slow/wording.h"
#include "service/hang/open_hangs.h"
#include "service/process/identities.h"
#include "service/slow/closer_look.h"

#define SLICES_OF_A_SUSPICION 5
#define MAX_LOOKS_AT_ONCE 4
#define MAX_REMEMBERED 32
/* What was noted is noted again once it costs this much more of the job's time. */
#define WORSE_BY 0.2

struct judged_job {
    uint64_t key;
    uint32_t scan;
    uint64_t judged_at;
    struct closer_look look;
    id_list suspicions; /* that have had a look */
    id_list noted;      /* each cause with its rank and function */
    double noted_loss;
    uint64_t noted_at, slow_at;
    bool is_slow;
};

struct slow_jobs {
    const struct parts *parts;
    VEC(struct judged_job *) list;
};

struct judging {
    const struct parts *parts;
    const struct job *job;
    struct judged_job *judged;
    sampled_list workers;
    struct sampled_job timelines;
    size_t fresh;
    uint64_t length, now;
};

/* A server's pace is that of its requests. Returns whether it has a job to judge. */
static bool gather(struct judging *judging)
{
    const struct parts *parts = judging->parts;
    judging->fresh = MOST_SLICES;
    VEC_FOREACH(member, &judging->job->members) {
        struct sampled_process *process = sampled_find(parts->sampled, *member);
        if ((*member)->looks.is_server && !process_is_rank(parts->table, *member))
            return false;
        if (!process || !process->is_worker || !process->feed)
            continue;
        VEC_PUSH(&judging->workers, process);
        VEC_PUSH(&judging->timelines.workers, &process->history.timeline);
        judging->timelines.has_ranks = process_is_rank(parts->table, *member);
        judging->fresh = MIN(judging->fresh, process->history.fresh);
        string_replace(&process->history.timeline.rank,
                       string_copy((*member)->group_rank.rank ?: (*member)->environment.rank));
    }
    return judging->workers.count;
}

static void report(const struct judging *judging, struct slowness *slowness, uint64_t place)
{
    const struct parts *parts = judging->parts;
    AUTO(incident_clear)
    struct incident incident = {
        .kind = INCIDENT_SLOW,
        .confidence = CONFIDENCE_LIKELY,
        .priority = LOG_NOTICE,
        .cause = string_copy(slowness->cause),
        .fingerprint = fingerprint_from(slowness->cause, place),
        .lost_percent = percent_of(slowness->lost),
        .why = string_copy(slowness->why),
        .look = TAKE(slowness->look),
        .others = TAKE(slowness->others),
        .next = TAKE(slowness->next),
    };
    struct process *subject = VEC_PUSH(&incident.processes, (struct process){0});
    identities_complete_report(parts->identities, table_find(parts->table, slowness->subject->pid),
                               parts->config->hang_after, subject);
    diagnose_drop_routine_loads(subject);
    publish(parts->publisher, &incident);
}

static bool may_look(const struct slow_jobs *jobs, const struct judging *judging)
{
    size_t under_way = 0;
    VEC_FOREACH(other, &jobs->list)
        under_way += (*other)->look.readings.count > 0;
    const uint64_t began_at = judging->judged->look.began_at;
    return under_way < MAX_LOOKS_AT_ONCE &&
           (!began_at || judging->now >= began_at + SLICES_OF_A_SUSPICION * judging->length);
}

static void mark_slow(const struct judging *judging, const struct slowness *slowness)
{
    judging->judged->is_slow = slowness && judging->judged->noted.count;
    VEC_FOREACH(member, &judging->job->members) {
        struct sampled_process *process = sampled_find(judging->parts->sampled, *member);
        if (process)
            string_replace(&process->slowness,
                           judging->judged->is_slow &&
                                   slowness->subject == &process->history.timeline
                               ? string_copy(slowness->why)
                               : NULL);
    }
}

/* Lines move with every edit, and a loader's workers are not read at every verdict. */
static uint64_t key_of(const struct slowness *slowness)
{
    const char *line = string_or(slowness->own_line, "");
    return hash_without_digits(hash_string(HASH_START, slowness->cause), line, strlen(line));
}

static void note_if_new(const struct slow_jobs *jobs, struct judging *judging,
                        struct slowness *slowness)
{
    struct judged_job *judged = judging->judged;
    const uint64_t place = key_of(slowness);
    const uint64_t key = string_equals(slowness->cause, LATE_RANK)
                             ? hash_number(place, slowness->subject->pid)
                             : place;
    judged->slow_at = judging->now;
    /* The slices behind a fresh note can reach back to before the trouble, and understate it. */
    if (judging->now < judged->noted_at + MOST_SLICES * judging->length)
        judged->noted_loss = MAX(judged->noted_loss, slowness->lost);
    if (judged->noted.count &&
        (judging->now < judged->noted_at + FEWEST_SLICES * judging->length ||
         judged->noted.count == MAX_REMEMBERED ||
         (id_list_has(&judged->noted, key) && slowness->lost < judged->noted_loss + WORSE_BY)))
        return;
    if (!judged->look.began_at ||
        judging->now > judged->look.began_at + FEWEST_SLICES * judging->length) {
        if (may_look(jobs, judging))
            closer_look_begin(&judged->look, judging->parts, judging->job, &judging->workers);
        return;
    }
    id_list_add(&judged->noted, key);
    judged->noted_loss = slowness->lost;
    judged->noted_at = judging->now;
    report(judging, slowness, place);
}

static void look_at_difference(const struct slow_jobs *jobs, struct judging *judging)
{
    struct judged_job *judged = judging->judged;
    const timeline_refs *ranks = &judging->timelines.workers;
    if (!judging->timelines.has_ranks || judging->fresh < SLICES_OF_A_SUSPICION ||
        !may_look(jobs, judging))
        return;
    const uint64_t suspicion =
        compare_lines(ranks, SLICES_OF_A_SUSPICION) ?: compare_lines(ranks, judging->fresh);
    if (!suspicion || id_list_has(&judged->suspicions, suspicion))
        return;
    if (judged->suspicions.count == MAX_REMEMBERED)
        VEC_REMOVE(&judged->suspicions, 0);
    id_list_add(&judged->suspicions, suspicion);
    closer_look_begin(&judged->look, judging->parts, judging->job, &judging->workers);
}

static void judge(const struct slow_jobs *jobs, struct judging *judging)
{
    struct judged_job *judged = judging->judged;
    if (judged->look.readings.count)
        closer_look_finish(&judged->look, &judging->workers);
    VEC_FOREACH(helper, &judged->look.helpers)
        VEC_PUSH(&judging->timelines.helpers, helper);
    AUTO(slowness_clear)
    struct slowness slowness = slowness_of_history(&judging->timelines, judging->fresh);
    if (slowness.cause)
        note_if_new(jobs, judging, &slowness);
    else
        look_at_difference(jobs, judging);
    mark_slow(judging, slowness.cause ? &slowness : NULL);
    if (judging->now > judged->slow_at + 2ULL * MOST_SLICES * judging->length)
        judged->noted.count = 0;
}

static struct judged_job *find_or_add(struct slow_jobs *jobs, uint64_t key)
{
    const size_t at = VEC_COUNT_BEFORE(&jobs->list, each, (*each)->key < key);
    if (at == jobs->list.count || jobs->list.items[at]->key != key)
        (*VEC_INSERT(&jobs->list, at, NEW(struct judged_job)))->key = key;
    return jobs->list.items[at];
}

static void consider(struct slow_jobs *jobs, const struct job *job, uint64_t now)
{
    const struct parts *parts = jobs->parts;
    struct judged_job *judged = find_or_add(jobs, job->key);
    struct judging judging = {parts, job, judged, .length = sampled_slice_length(parts->config),
                              .now = now};
    judged->scan = parts->table->scan;
    if (judged->look.readings.count ? !closer_look_is_done(&judged->look, parts->config, now)
                                    : now < judged->judged_at + judging.length)
        return;
    judged->judged_at = now;
    if (!open_hangs_cover(parts->open_hangs, job->key) && gather(&judging)) {
        judge(jobs, &judging);
    } else {
        closer_look_clear(&judged->look);
        mark_slow(&judging, NULL);
    }
    VEC_FREE(&judging.workers);
    sampled_job_clear(&judging.timelines);
}

static void remove_job(struct slow_jobs *jobs, size_t index)
{
    struct judged_job *judged = jobs->list.items[index];
    closer_look_clear(&judged->look);
    VEC_FREE(&judged->suspicions);
    VEC_FREE(&judged->noted);
    free(judged);
    VEC_REMOVE(&jobs->list, index);
}

void slow_jobs_tick(struct slow_jobs *jobs, uint64_t now)
{
    VEC_FOREACH(job, &jobs->parts->jobs->list)
        consider(jobs, *job, now);
    for (size_t i = jobs->list.count; i-- > 0;)
        if (jobs->list.items[i]->scan != jobs->parts->table->scan)
            remove_job(jobs, i);
}

size_t slow_jobs_count(const struct slow_jobs *jobs)
{
    size_t count = 0;
    VEC_FOREACH(job, &jobs->list)
        count += (*job)->is_slow;
    return count;
}

struct slow_jobs *slow_jobs_new(const struct parts *parts)
{
    struct slow_jobs *jobs = NEW(struct slow_jobs);
    jobs->parts = parts;
    return jobs;
}

void slow_jobs_free(struct slow_jobs *jobs)
{
    while (jobs->list.count)
        remove_job(jobs, jobs->list.count - 1);
    VEC_FREE(&jobs->list);
    free(jobs);
}
