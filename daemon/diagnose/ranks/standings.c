#include "diagnose/ranks/standings.h"

#include "base/hash.h"
#include "base/text.h"

/* In the others, each rank may give another amount. */
#define EQUAL_INPUTS "all_reduce|broadcast|reduce|all_gather_base|reduce_scatter_base"
/* The flight recorder and the list of works name these alike. */
#define PLAIN_CALLS EQUAL_INPUTS "|all_gather|reduce_scatter|gather|scatter"
#define VAGUE_CALLS "coalesced collective|collective"
#define TRANSFER "a send or a receive"

/* One rank in one group. */
struct seat {
    uint64_t group_key, vote;
    const struct rank_group *group;
    struct rank *rank;
};

struct seats {
    struct seat *items;
    size_t count;
};

struct rank rank_of(const struct process *process, const struct rank_place *place)
{
    const struct identity *identity = &process->identity;
    return (struct rank){identity_is_rank(identity) ? strtoul(identity->rank, NULL, 10)
                                                    : NO_RANK_NUMBER,
                         process->pid, &process->groups, place, process};
}

static struct meeting meeting_at(const struct seat *seat, uint64_t number)
{
    return (struct meeting){seat->rank, seat->group, number};
}

static uint64_t key_of(const struct rank_group *group)
{
    return hash_string(hash_string(hash_string(HASH_START, group->backend), group->name),
                       group->members);
}

static int compare_seats(const void *left, const void *right)
{
    const struct seat *a = left, *b = right;
    return COMPARE(a->group_key, b->group_key)
               ?: COMPARE(a->vote, b->vote) ?: COMPARE(a->rank->number, b->rank->number);
}

/* Without a count of completions, what the slowest rank has not entered cannot have finished. */
static uint64_t first_unfinished(const struct rank_group *group, uint64_t least_enqueued)
{
    const uint64_t finished = group->has_completed ? group->completed : least_enqueued;
    return finished < group->enqueued ? finished + 1 : 0;
}

static bool are_named_alike(const struct collective *a, const struct collective *b)
{
    return a && b &&
           (a->is_recorded == b->is_recorded ||
            (string_matches(a->name, PLAIN_CALLS) && string_matches(b->name, PLAIN_CALLS)));
}

bool calls_are_comparable(const struct collective *a, const struct collective *b)
{
    return are_named_alike(a, b) && !string_matches(a->name, VAGUE_CALLS) &&
           !string_matches(b->name, VAGUE_CALLS);
}

/* 0 if the rank has no say. Names come first, and then sizes. */
static uint64_t vote_of(const struct rank_group *group, uint64_t number,
                        const struct collective *sample, bool by_size)
{
    const struct collective *call = rank_group_find(group, number);
    if (group->launches)
        return group->enqueued == number ? hash_string(HASH_START, group->launches) : 0;
    if (!are_named_alike(call, sample))
        return 0;
    if (by_size)
        return string_matches(call->name, EQUAL_INPUTS) ? call->elements : 0;
    return hash_string(HASH_START, call->name);
}

/* For a tie. A barrier is how a rank leaves the loop, and it is rank 0 that has code of its own. */
static int compare_usualness(const struct seat *a, const struct seat *b, uint64_t number)
{
    const char *own = meeting_name(meeting_at(a, number));
    const char *other = meeting_name(meeting_at(b, number));
    return COMPARE(string_equals(other, "barrier"), string_equals(own, "barrier"))
               ?: COMPARE(a->rank->number, b->rank->number);
}

static bool count_votes(struct seats seats, uint64_t number)
{
    const struct seat *usual = NULL;
    size_t most = 0, voters = 0;
    VEC_SORT(&seats, compare_seats);
    for (size_t start = 0, end = 0; start < seats.count; start = end) {
        while (end < seats.count && seats.items[end].vote == seats.items[start].vote)
            end++;
        const struct seat *last = &seats.items[end - 1];
        if (!last->vote)
            continue;
        voters += end - start;
        if (!usual || (COMPARE(end - start, most) ?: compare_usualness(last, usual, number)) > 0) {
            usual = last;
            most = end - start;
        }
    }
    VEC_FOREACH(seat, &seats) {
        if (!usual || !seat->vote || seat->vote == usual->vote)
            continue;
        seat->rank->odd = meeting_at(seat, number);
        seat->rank->usual = meeting_at(usual, number);
        seat->rank->usual_count = most;
    }
    return most < voters;
}

static bool is_disputed(struct seats seats, uint64_t number)
{
    const struct collective *sample = NULL;
    VEC_FOREACH(seat, &seats) {
        const struct collective *call = rank_group_find(seat->group, number);
        sample = call && (!sample || call->is_recorded) ? call : sample;
    }
    for (int by_size = 0; by_size <= 1; by_size++) {
        VEC_FOREACH(seat, &seats)
            seat->vote = vote_of(seat->group, number, sample, by_size);
        if (count_votes(seats, number))
            return true;
    }
    return false;
}

static uint64_t age_of(struct meeting meeting)
{
    const struct collective *call = meeting_call(meeting);
    return call ? call->age_us : 0;
}

static void await(const struct seat *seat, uint64_t number, bool is_absent, bool is_disputed)
{
    struct rank *rank = seat->rank;
    const struct meeting meeting = meeting_at(seat, number);
    const bool is_oldest = !rank->oldest.group || age_of(meeting) > age_of(rank->oldest);
    if (is_oldest)
        rank->oldest = meeting;
    if (rank->awaits_absent || rank->awaits_dispute || !(is_oldest || is_absent || is_disputed))
        return;
    rank->awaited = meeting;
    rank->awaits_absent = is_absent;
    rank->awaits_dispute = is_disputed;
}

/* NCCL counts launches, and not what has finished. So if the ranks that are behind wait for their
 * GPUs too, they may be in an earlier collective. Returns whether that leaves nothing to compare.
 */
static bool compare_launches(struct seats seats, uint64_t least)
{
    size_t behind = 0;
    VEC_FOREACH(seat, &seats) {
        if (seat->group->enqueued == least && !seat->rank->place->is_on_gpu)
            return false;
        behind += seat->group->enqueued == least;
        seat->vote = hash_string(HASH_START, seat->group->launches);
    }
    if (2 * behind <= seats.items->group->size)
        return seats.count < seats.items->group->size;
    if (count_votes(seats, least))
        VEC_FOREACH(seat, &seats)
            await(seat, least, false, true);
    return true;
}

static void compare_group(struct seats seats)
{
    uint64_t least = UINT64_MAX, most = 0, oldest = UINT64_MAX;
    VEC_FOREACH(seat, &seats) {
        least = MIN(least, seat->group->enqueued);
        most = MAX(most, seat->group->enqueued);
    }
    const bool is_of_launches = seats.items->group->launches;
    if (is_of_launches && compare_launches(seats, least))
        return;
    struct meeting newest = {0};
    VEC_FOREACH(seat, &seats) {
        const uint64_t number = first_unfinished(seat->group, least);
        oldest = MIN(oldest, number ?: UINT64_MAX);
        if (number > newest.number)
            newest = meeting_at(seat, number);
    }
    bool has_dispute = false;
    for (uint64_t i = 0; newest.group && i < COLLECTIVES_KEPT && !has_dispute; i++)
        has_dispute = is_disputed(seats, oldest + i);
    if (newest.group || is_of_launches)
        has_dispute = has_dispute || is_disputed(seats, most);

    VEC_FOREACH(seat, &seats) {
        const uint64_t number = first_unfinished(seat->group, least)
                                    ?: has_dispute && is_of_launches ? most
                                                                     : 0;
        seat->rank->is_behind |= seat->group->enqueued < most;
        if (seat->group->enqueued < newest.number)
            seat->rank->missed = newest;
        if (number)
            await(seat, number, least < number, has_dispute);
    }
}

/* Returns whether any rank awaits something. */
static bool compare_groups(const rank_list *ranks, bool of_pytorch)
{
    VEC(struct seat) seats = {0};
    VEC_FOREACH(rank, ranks)
        for (size_t i = 0; i < MIN((*rank)->groups->count, MAX_RANK_GROUPS); i++) {
            const struct rank_group *group = &(*rank)->groups->items[i];
            if (group->has_enqueued && of_pytorch == (group->members != NULL))
                VEC_PUSH(&seats, (struct seat){key_of(group), 0, group, *rank});
        }
    VEC_SORT(&seats, compare_seats);
    for (size_t start = 0, end = 0; start < seats.count; start = end) {
        while (end < seats.count && seats.items[end].group_key == seats.items[start].group_key)
            end++;
        compare_group((struct seats){seats.items + start, end - start});
    }
    VEC_FREE(&seats);
    VEC_FOREACH(rank, ranks)
        if ((*rank)->awaited.group)
            return true;
    return false;
}

/* A collective that is queued behind a receive has not begun. But a receive can also be left open
 * for long, so a rank that is absent or disagrees counts for more. */
static void find_transfer(struct rank *rank)
{
    VEC_FOREACH(group, rank->groups)
        rank->is_in_transfer |= group->transfer_age_us > age_of(rank->oldest) &&
                                !rank->awaits_absent && !rank->awaits_dispute;
    if (rank->is_in_transfer)
        rank->oldest = rank->awaited = (struct meeting){0};
}

/* PyTorch's counters say more, but a job can also call NCCL past them. */
void standings_compare(const rank_list *ranks)
{
    if (!compare_groups(ranks, true))
        compare_groups(ranks, false);
    VEC_FOREACH(rank, ranks)
        find_transfer(*rank);
}

const char *rank_call(const struct rank *rank)
{
    const struct rank_place *place = rank->place;
    /* Work::wait does not say what it waits for. */
    const bool needs_counters =
        place->call ? string_starts_with(place->call, "c10d::") : place->is_on_gpu || !place->tid;
    if (!needs_counters || !rank_has_work(rank))
        return place->call;
    return rank->is_in_transfer ? TRANSFER : string_or(meeting_name(rank->awaited), "a collective");
}

const struct rank_group *rank_group_at(const struct rank *rank, struct meeting meeting)
{
    for (size_t i = 0; meeting.group && i < MIN(rank->groups->count, MAX_RANK_GROUPS); i++) {
        const struct rank_group *group = &rank->groups->items[i];
        if (string_same(group->name, meeting.group->name) && key_of(group) == key_of(meeting.group))
            return group;
    }
    return NULL;
}

bool rank_holds_up(const struct rank *other, const struct rank *waiter)
{
    const struct rank_group *group = rank_group_at(other, waiter->awaited);
    return group && group->has_enqueued && group->enqueued < waiter->awaited.number;
}

const struct collective *meeting_call(struct meeting meeting)
{
    return meeting.group ? rank_group_find(meeting.group, meeting.number) : NULL;
}

/* NCCL has no barrier, so PyTorch makes one of an all_reduce. */
const char *meeting_name(struct meeting meeting)
{
    const struct collective *call = meeting_call(meeting);
    const char *own = meeting.group && meeting.number == meeting.group->enqueued
                          ? meeting.rank->place->call
                          : NULL;
    if (call)
        return string_equals(own, "barrier") && string_equals(call->name, "all_reduce") &&
                       call->elements <= 1
                   ? own
                   : call->name;
    return string_starts_with(own, "c10d::") ? NULL : own;
}
