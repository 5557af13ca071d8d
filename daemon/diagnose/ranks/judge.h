/* Which rank holds a job up. It judges the ranks of one node, those in collected journals, and
 * those that `mlmon job --live` has asked. It explains a stall, and does not ask whether there is
 * one. */
#pragma once

#include "diagnose/ranks/standings.h"

/* Ranks whose standings have been compared. */
struct ranks {
    rank_list list; /* by number */
    uint32_t world_size;
    uint32_t departed; /* one that was started beside these and is gone, or NO_RANK_NUMBER */
    const char *job;   /* its name, or NULL */
};

static inline void ranks_clear(struct ranks *ranks)
{
    VEC_FREE(&ranks->list);
}

struct rank_verdict {
    const char *cause;       /* NULL if no rank waits for another */
    const struct rank *rank; /* the culprit, or else one that waits */
    bool is_culprit;
    bool is_absent; /* `why` can go on with what it does instead */
    char *why, *next;
};

/* `waiter` may be NULL. With `is_held_here`, other evidence shows that no rank which is not in the
 * list could end its wait. */
struct rank_verdict ranks_judge(const struct ranks *ranks, const struct rank *waiter,
                                bool is_held_here);
void rank_verdict_clear(struct rank_verdict *verdict);

static inline bool ranks_are_all(const struct ranks *ranks)
{
    return ranks->list.count >= ranks->world_size;
}

/* For a wait that a rank on another node may cause. */
char *ranks_advise_asking_nodes(const struct ranks *ranks);

/* For VEC_SORT. */
int compare_rank_numbers(const void *left, const void *right);
