#include "cli/job/live_ranks.h"

#include "base/alloc.h"
#include "base/log.h"
#include "base/text.h"

static int compare_seats(const void *left, const void *right)
{
    const struct sighting *a = left, *b = right;
    return COMPARE(a->rank_number, b->rank_number)
               ?: strcmp(string_or(a->step, ""), string_or(b->step, ""));
}

/* One whose number another process of its step has too; or NULL. They are sorted. */
static const struct sighting *find_double(const struct sightings *sightings)
{
    VEC_FOREACH(rank, &sightings->ranks)
        if (rank > sightings->ranks.items && compare_seats(rank - 1, rank) == 0 &&
            (rank[-1].pid != rank->pid || !string_equals(rank[-1].host, rank->host)))
            return rank;
    return NULL;
}

/* A sweep starts several runs under one name. The one that has waited longest is of interest. */
static void keep_one_run(struct sightings *sightings)
{
    const struct sighting *longest = sightings->ranks.items;
    VEC_FOREACH(rank, &sightings->ranks)
        longest = rank->waited_ms > longest->waited_ms ? rank : longest;
    AUTO_FREE char *rendezvous = string_copy(longest->rendezvous),
                   *host = string_copy(longest->host);
    size_t kept = 0;
    VEC_FOREACH(rank, &sightings->ranks) {
        if (string_same(rank->rendezvous, rendezvous) &&
            (!string_matches(rendezvous, LOOPBACK_NAMES) || string_equals(rank->host, host)))
            sightings->ranks.items[kept++] = *rank;
        else
            schema_clear(&whole_sighting_schema, rank);
    }
    sightings->ranks.count = kept;
}

/* Nodes are read at different moments, so the counters of a group that moves prove nothing. */
static void forget_moving_groups(struct sightings *sightings)
{
    VEC(const char *) moved = {0};
    VEC_FOREACH(rank, &sightings->ranks)
        VEC_FOREACH(name, &rank->moved_groups)
            VEC_PUSH(&moved, *name);
    VEC_SORT(&moved, compare_strings);
    VEC_FOREACH(rank, &sightings->ranks)
        VEC_FOREACH(group, &rank->groups)
            if (group->name && VEC_SEARCH(&moved, &group->name, compare_strings))
                group->has_enqueued = false;
    VEC_FREE(&moved);
}

bool live_ranks_prepare(struct sightings *sightings, struct job_overview *job)
{
    VEC_SORT(&sightings->ranks, compare_seats);
    if (find_double(sightings)) {
        keep_one_run(sightings);
        VEC_PUSH(&job->remarks,
                 string_copy("several runs have this name, and only the one that has "
                             "waited longest is shown"));
    }
    const struct sighting *twin = find_double(sightings);
    if (twin) {
        log_error("several runs have the name '%s', with a rank %u on %s and on %s: choose one "
                  "with --hosts",
                  job->id, twin->rank_number, twin[-1].host, twin->host);
        return false;
    }
    forget_moving_groups(sightings);
    return true;
}
