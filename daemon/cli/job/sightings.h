/* What the incidents of a job saw of its ranks, without the rest of their reports. */
#pragma once

#include "model/incident.h"
#include "model/timeline.h"

/* A job chooses its ranks and its world size, so larger ones are not believed. */
#define MAX_RANKS (1U << 20)

/* One process in one incident, or in a node's live answer, which has no id and no cause. */
struct sighting {
    char *id, *host, *step, *cause;
    char *rank; /* NULL if it has none */
    uint32_t pid;
    uint64_t time_us;
    enum incident_kind kind;
    char *why;  /* only if it is blamed */
    char *look; /* where it is in the job's code */

    /* These are not in the JSON of `mlmon job`. */
    uint32_t rank_number, world_size;
    bool is_blamed;     /* its node saw it fail, not just wait for other ranks or follow them */
    uint64_t position;  /* the same for ranks that are at one call of the job's code */
    string_list frames; /* outermost first */
    rank_group_list groups;
    struct rank_place place;

    /* Only in a live answer. */
    char *rendezvous;
    bool has_moved;           /* through a collective, between two readings */
    string_list moved_groups; /* by name */
    uint64_t waited_ms;       /* for other ranks; 0 if not known */
    struct timeline timeline; /* of a few seconds, if its node's ranks move */
};

struct sightings {
    VEC(struct sighting) ranks;
    VEC(struct sighting) alarms; /* their subjects, ranks or not */
    string_list recovered_ids;
};

/* The second has all that a node must pass on. */
extern const struct schema sighting_schema, whole_sighting_schema;

/* `full` keeps whole names and paths, and plumbing. */
void sightings_add(struct sightings *sightings, const struct incident *incident, bool full);
void sightings_clear(struct sightings *sightings);

/* For other ranks or for the GPU, which puts no blame on the rank. */
bool cause_is_waiting(const char *cause);
