/* Says why a job is slow, from its timelines. No I/O. */
#pragma once

#include "diagnose/slow/compare.h"

#define LATE_RANK "late-rank"

struct sampled_job {
    timeline_refs workers; /* its ranks, or else the processes that do its work */
    timeline_refs helpers;
    bool has_ranks;
    bool has_only_python; /* frames, in which a wait can look like work */
};

struct slowness {
    const char *cause; /* NULL if nothing stands out */
    char *why, *look, *others, *next;
    const struct timeline *subject;
    char *own_line;
    double lost; /* the share of the job's time */
};

/* For a note: a rank is steadily late, or the job is slower than it was. The latest `count` slices
 * of each worker follow each other. */
struct slowness slowness_of_history(const struct sampled_job *job, size_t count);

/* For a profile, which always has an answer. It needs a worker. */
struct slowness slowness_of_profile(const struct sampled_job *job);

void slowness_clear(struct slowness *slowness);
void sampled_job_clear(struct sampled_job *job);
