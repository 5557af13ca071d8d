/* The ranks of one job side by side. Its JSON is what `mlmon job --json` prints. */
#pragma once

#include "cli/job/sightings.h"
#include "cli/job/story.h"

struct rank_set {
    char *ranks; /* "0, 2-7" */
    uint32_t count;
    char *host; /* if they share one */
};

/* A run of frames that some ranks share. Its own branches follow it, one deeper. */
struct branch {
    uint32_t depth;
    struct rank_set of;
    string_list frames; /* outermost first */
};

struct job_overview {
    char *id, *step;
    uint32_t uid, world_size, rank_count, host_count;
    bool is_live;
    char *cause, *why, *next;           /* by the ranks' counters and calls */
    struct sighting odd, first_failure; /* with no `host` if there is none */
    string_list silent_hosts;           /* that were asked, and did not answer */
    VEC(struct rank_set) missing;       /* a `host` is that of the ranks on both sides */
    struct rank_set recovered;
    event_list story;
    VEC(struct branch) tree;
    string_list remarks;
};

extern const struct schema job_overview_schema;

/* Fills in all but the id, the uid, the silent hosts and the story, and reorders the sightings. */
void job_overview_merge(struct job_overview *job, struct sightings *sightings);
void job_overview_clear(struct job_overview *job);
