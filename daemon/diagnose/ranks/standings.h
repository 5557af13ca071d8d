/* Where ranks stand against each other, by their groups' counters. Counters explain a stall, and
 * never prove one. */
#pragma once

#include "model/process.h"

#define NO_RANK_NUMBER UINT32_MAX

struct rank;

/* One collective, in some rank's copy of its group. */
struct meeting {
    const struct rank *rank;
    const struct rank_group *group; /* NULL for none */
    uint64_t number;
};

/* What is compared of a rank. It owns nothing. */
struct rank {
    uint32_t number, pid;
    const rank_group_list *groups;
    const struct rank_place *place;
    const struct process *process; /* NULL if its stacks are not at hand */
    const char *host;              /* NULL if all ranks are on this node */
    bool is_suspect;               /* there is other evidence against it */

    /* The comparison fills in the rest. It has entered the first two, and they have not finished.
     */
    struct meeting oldest;
    struct meeting awaited; /* if it has several, one that a rank is absent from or disputes */
    bool awaits_absent, awaits_dispute;
    struct meeting missed;     /* it has not entered, and the rank whose copy this is has */
    struct meeting odd, usual; /* it entered one thing, and most others another */
    uint32_t usual_count;
    bool is_behind;      /* in some group, it has entered fewer than another rank has */
    bool is_in_transfer; /* its GPU has to finish a send or a receive before anything else */
};

typedef VEC(struct rank *) rank_list;

struct rank rank_of(const struct process *process, const struct rank_place *place);

void standings_compare(const rank_list *ranks);

/* With other ranks, and unfinished. */
static inline bool rank_has_work(const struct rank *rank)
{
    return rank->awaited.group || rank->is_in_transfer;
}

/* The collective that it waits in, by its stack or by what its GPU has to finish; or NULL. */
const char *rank_call(const struct rank *rank);

/* Its own copy of that meeting's group; NULL if it is no member. */
const struct rank_group *rank_group_at(const struct rank *rank, struct meeting meeting);

/* Whether the waiter awaits a collective that the other has not entered. */
bool rank_holds_up(const struct rank *other, const struct rank *waiter);

/* NULL if it is not known. */
const struct collective *meeting_call(struct meeting meeting);

/* Whether a difference between the two would show. Either may be NULL. */
bool calls_are_comparable(const struct collective *a, const struct collective *b);

/* "all_reduce"; NULL if it is not known. */
const char *meeting_name(struct meeting meeting);
