#include "diagnose/ranks/judge.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "diagnose/ranks/lines.h"

#define RANGES_SHOWN 8
#define MAX_STEPS 64 /* from one group's wait to the next */
#define MAX_CALLS 32 /* different ones */
#define RECORDER_SETTING                                                                           \
    "TORCH_FR_BUFFER_SIZE=2000 (in older PyTorch, TORCH_NCCL_TRACE_BUFFER_SIZE)."

int compare_rank_numbers(const void *left, const void *right)
{
    const struct rank *const *a = left, *const *b = right;
    return COMPARE((*a)->number, (*b)->number) ?: COMPARE((*a)->pid, (*b)->pid);
}

void rank_verdict_clear(struct rank_verdict *verdict)
{
    free(verdict->why);
    free(verdict->next);
    *verdict = (struct rank_verdict){0};
}

static struct rank_verdict blame(const struct rank *rank, const char *cause, struct text *why,
                                 const char *next)
{
    return (struct rank_verdict){cause, rank, true, .why = text_take(why), string_copy(next)};
}

static struct rank_verdict blame_none(const struct rank *waiter, const char *cause,
                                      struct text *why, const char *next)
{
    return (struct rank_verdict){cause, waiter, .why = text_take(why), string_copy(next)};
}

static void tell_wait(struct text *text, const struct rank *rank)
{
    if (rank->oldest.group)
        tell_meeting(text, rank->oldest);
    else
        text_add(text, rank_call(rank));
}

static void tell_call(struct text *text, struct meeting meeting, struct meeting other)
{
    const struct collective *call = meeting_call(meeting), *unlike = meeting_call(other);
    text_add(text, call ? meeting_name(meeting) : string_or(meeting.group->launches, "nothing"));
    if (!call || !unlike)
        return;
    if (string_equals(meeting_name(meeting), meeting_name(other)))
        text_format(text, " of %" PRIu64 " element%s", call->elements, plural(call->elements));
    if (call->caller && !string_equals(call->caller, unlike->caller))
        text_format(text, " from %s", call->caller);
}

static struct rank_verdict tell_dispute(const struct rank *rank)
{
    const struct meeting odd = rank->odd, usual = rank->usual;
    const struct collective *call = meeting_call(odd);
    const char *verb = call ? "called" : "launched";
    struct text why = {0};
    text_add(&why, "the ranks disagree: ");
    tell_rank(&why, rank);
    text_format(&why, " %s ", verb);
    tell_call(&why, odd, usual);
    if (call)
        text_format(&why, " as collective %" PRIu64 " of", odd.number);
    else
        text_add(&why, " in");
    text_format(&why, " group %s, where %u other rank%s %s ", string_or(odd.group->name, "?"),
                rank->usual_count, plural(rank->usual_count), verb);
    tell_call(&why, usual, odd);
    /* Its stack shows that call only if it has not gone on. */
    const bool needs_recorder = call && !call->is_recorded && !rank->place->call;
    AUTO_FREE char *next = string_format(
        "restart the job; look for a branch that only some ranks take, or for tensors whose sizes "
        "differ.%s",
        needs_recorder ? " The flight recorder keeps the line of that call, given " RECORDER_SETTING
                       : "");
    return blame(rank, "collective-mismatch", &why, next);
}

/* `call` is what the others wait in, for a rank whose counters do not tell. */
static struct rank_verdict tell_absent(const struct ranks *ranks, const struct rank *rank,
                                       const char *call)
{
    const bool is_leaving = rank->place->is_leaving;
    const char *exception = rank->process ? rank->process->uncaught_exception : NULL;
    size_t waiters = 0;
    VEC_FOREACH(each, &ranks->list)
        waiters += *each != rank && (rank->missed.group ? (*each)->awaited.group &&
                                                              rank_group_at(*each, rank->missed) &&
                                                              !(*each)->missed.group
                                                        : string_equals(rank_call(*each), call));
    struct text why = {0};
    tell_rank(&why, rank);
    if (is_leaving)
        text_format(&why, " %s%s, and is still exiting. It", exception ? "raised " : "has ended",
                    string_or(exception, ""));
    text_add(&why, " has not come to ");
    if (rank->missed.group)
        tell_meeting(&why, rank->missed);
    else
        text_format(&why, "%s%s", string_starts_with(call, "a ") ? "" : "the ", call);
    text_format(&why, ", in which %zu other rank%s", MAX(waiters, 1),
                waiters > 1 ? "s wait" : " waits");
    struct rank_verdict verdict = blame(
        rank, is_leaving ? "rank-left" : "rank-absent", &why,
        is_leaving
            ? "restart the job, and read that rank's stderr for why it ended early."
            : "see what holds that rank at its line; if that will not pass, restart the job.");
    verdict.is_absent = true;
    return verdict;
}

/* Where the counters are known, a rank may be in no collective because none needs it. So it is
 * absent only if they say so, or if a rank waits in a call that they do not show. */
static struct rank_verdict find_absent(const struct ranks *ranks)
{
    const struct rank *uncounted = NULL, *found = NULL;
    VEC_FOREACH(rank, &ranks->list)
        if (rank_call(*rank) && !(*rank)->awaited.group &&
            (!uncounted || uncounted->place->is_leaving))
            uncounted = *rank;
    const char *call = uncounted ? rank_call(uncounted) : NULL;
    int best = -1;
    VEC_FOREACH(each, &ranks->list) {
        const struct rank *rank = *each;
        const struct rank_place *place = rank->place;
        const bool is_needed =
            rank->missed.group || (call && place->tid && !string_equals(call, rank_call(rank)));
        const int score = 8 * place->is_leaving + 4 * !place->is_on_gpu + 2 * rank->is_suspect +
                          !rank->awaited.group;
        if (is_needed && (!rank_call(rank) || place->is_leaving) && score > best) {
            best = score;
            found = rank;
        }
    }
    return found ? tell_absent(ranks, found, call) : (struct rank_verdict){0};
}

static struct rank_verdict tell_crossed(const struct rank *odd, const struct rank *other,
                                        const char *next)
{
    struct text why = {0};
    text_add(&why, "ranks are in different collectives and none is working: ");
    tell_rank(&why, odd);
    text_add(&why, " is in ");
    tell_wait(&why, odd);
    text_add(&why, ", not ");
    tell_wait(&why, other);
    return blame(odd, "collective-mismatch", &why, next);
}

/* By their stacks, for calls that have no counters. The rarest call is the odd one. */
static struct rank_verdict find_other_call(const struct ranks *ranks)
{
    struct call {
        const struct rank *first;
        size_t count;
    } calls[MAX_CALLS] = {0};
    bool has_uncounted = false;
    VEC_FOREACH(rank, &ranks->list) {
        struct call *call = calls;
        /* A transfer has no place in the order of collectives, unless it keeps a rank from one. */
        if (!rank_call(*rank) || ((*rank)->is_in_transfer && !(*rank)->missed.group))
            continue;
        while (call < &calls[MAX_CALLS - 1] && call->first &&
               !string_equals(rank_call(call->first), rank_call(*rank)))
            call++;
        *call = (struct call){call->first ?: *rank, call->count + 1};
        has_uncounted |= !(*rank)->awaited.group;
    }
    if (!has_uncounted || !calls[1].first)
        return (struct rank_verdict){0};
    const struct call *odd = calls, *usual = NULL;
    ARRAY_FOREACH(call, calls)
        odd = call->first && call->count < odd->count ? call : odd;
    ARRAY_FOREACH(call, calls)
        usual = call != odd && (!usual || call->count > usual->count) ? call : usual;
    return tell_crossed(odd->first, usual->first,
                        "restart the job; look for a branch that only some ranks take.");
}

/* Of the members of a meeting's group. */
struct attendance {
    size_t entered; /* with nothing older to finish first */
    size_t known;   /* of those, the ones whose call is known, or has finished */
    size_t finished;
    const struct rank *behind; /* one that has something else to finish first */
};

static struct attendance attendance_at(const struct ranks *ranks, struct meeting meeting)
{
    struct attendance found = {0};
    VEC_FOREACH(each, &ranks->list) {
        const struct rank *rank = *each;
        const struct rank_group *group = rank_group_at(rank, meeting);
        if (!group || !group->has_enqueued)
            continue;
        const bool has_finished = group->has_completed && group->completed >= meeting.number;
        const bool has_older = rank->oldest.group && (rank->oldest.group != group ||
                                                      rank->oldest.number < meeting.number);
        if (!has_finished && (has_older || rank->is_in_transfer)) {
            found.behind = found.behind ?: rank;
        } else if (group->enqueued >= meeting.number) {
            found.entered++;
            found.finished += has_finished;
            found.known +=
                has_finished ||
                calls_are_comparable(rank_group_find(group, meeting.number), meeting_call(meeting));
        }
    }
    return found;
}

/* Ranks that wait in one group hold up others in the next. Moves `waiter` to the start of that
 * line, and has a verdict if the line is a circle. */
static struct rank_verdict follow_groups(const struct ranks *ranks, const struct rank **waiter)
{
    const struct rank *path[MAX_STEPS];
    for (size_t length = 0; length < MAX_STEPS && (*waiter)->oldest.group; length++) {
        const struct attendance here = attendance_at(ranks, (*waiter)->oldest);
        path[length] = *waiter;
        if (!here.behind)
            break;
        for (size_t i = 0; i < length; i++) {
            if (path[i] != here.behind)
                continue;
            const size_t there = attendance_at(ranks, here.behind->oldest).entered;
            const bool is_odd =
                (COMPARE(here.entered, there) ?: compare_rank_numbers(waiter, &here.behind)) < 0;
            return tell_crossed(is_odd ? *waiter : here.behind, is_odd ? here.behind : *waiter,
                                "restart the job; all ranks must use the groups that they share in "
                                "the same order.");
        }
        *waiter = here.behind;
    }
    return (struct rank_verdict){0};
}

/* The hardware is suspected only if each rank is known to have made the same call. */
static struct rank_verdict find_all_entered(const struct ranks *ranks, const struct rank *waiter)
{
    const struct rank_group *group = waiter->oldest.group;
    const struct attendance all = attendance_at(ranks, waiter->oldest);
    if (group && all.finished && waiter->missed.group)
        return tell_absent(ranks, waiter, NULL);
    if (!group || all.entered < group->size)
        return (struct rank_verdict){0};
    struct text why = {0};
    text_format(&why, "all %u ranks have entered ", group->size);
    tell_wait(&why, waiter);
    if (all.known < all.entered) {
        text_add(&why, ", but the counters do not show whether each made the same call");
        return blame_none(waiter, "collective-unknown", &why,
                          "restart the job. To have their calls compared, set " RECORDER_SETTING);
    }
    text_add(&why, all.finished ? ", and it does not finish on " : ", and it does not finish");
    if (all.finished)
        tell_rank(&why, waiter);
    return blame_none(waiter, "collective-stuck", &why,
                      "suspect a GPU or the network: check nvidia-smi and dmesg. Else check that "
                      "the ranks give it the same root and sizes.");
}

char *ranks_advise_asking_nodes(const struct ranks *ranks)
{
    if (ranks->list.count && ranks->list.items[0]->host)
        return string_copy("look at the ranks that are missing here, and at the network.");
    return string_format("the late rank is probably on another node: run 'mlmon job %s --live'.",
                         string_is_plain_word(ranks->job) ? ranks->job : "ID");
}

static struct rank_verdict tell_rendezvous(const struct ranks *ranks, const struct rank *waiter)
{
    VEC(uint32_t) numbers = {0};
    VEC_FOREACH(rank, &ranks->list)
        if ((*rank)->number != NO_RANK_NUMBER)
            VEC_PUSH(&numbers, (*rank)->number);
    struct text why = {0};
    text_format(&why, "the rendezvous in %s does not finish: %zu of %u ranks %s", rank_call(waiter),
                ranks->list.count, ranks->world_size,
                waiter->host ? "were seen" : "are on this node");
    text_add(&why, numbers.count ? " (" : "");
    text_add_ranges(&why, numbers.items, numbers.count, RANGES_SHOWN);
    text_format(&why, "%s, and one of the rest is missing or cannot reach rank 0",
                numbers.count ? ")" : "");
    VEC_FREE(&numbers);
    return blame_none(waiter, "rendezvous-incomplete", &why,
                      "check that every rank was started, and WORLD_SIZE, MASTER_ADDR and "
                      "MASTER_PORT on each node.");
}

static struct rank_verdict tell_all_waiting(const struct ranks *ranks, const struct rank *waiter)
{
    struct text why = {0};
    if (ranks->departed != NO_RANK_NUMBER) {
        text_format(&why, "rank %u has exited, and the other ranks here wait in %s",
                    ranks->departed, rank_call(waiter));
        return blame_none(waiter, "waiting-on-peers", &why,
                          "restart the job, and look for why that rank ended early.");
    }
    if (waiter->place->is_at_rendezvous && !ranks_are_all(ranks))
        return tell_rendezvous(ranks, waiter);
    bool do_all_wait = true;
    VEC_FOREACH(rank, &ranks->list)
        do_all_wait &= string_equals(rank_call(*rank), rank_call(waiter));
    const bool is_whole_job = ranks->list.count == ranks->world_size;
    text_format(&why, "%s %s waits in ", do_all_wait ? "every rank" : "a rank",
                is_whole_job   ? "of the job"
                : waiter->host ? "that was seen"
                               : "seen on this node");
    tell_wait(&why, waiter);
    AUTO_FREE char *next = is_whole_job ? NULL : ranks_advise_asking_nodes(ranks);
    return blame_none(waiter, "waiting-on-peers", &why,
                      next
                          ?: "check that their groups and sizes match, that each send has its "
                             "receive, and the network.");
}

struct rank_verdict ranks_judge(const struct ranks *ranks, const struct rank *waiter,
                                bool is_held_here)
{
    const struct rank *first = waiter && rank_call(waiter) ? waiter : NULL;
    VEC_FOREACH(rank, &ranks->list) {
        if ((*rank)->odd.group)
            return tell_dispute(*rank);
        first = first ?: rank_call(*rank) ? *rank : NULL;
    }
    if (!first)
        return (struct rank_verdict){0};
    const bool is_waiting = !waiter || first == waiter;
    struct rank_verdict verdict = find_absent(ranks);
    if (!verdict.cause)
        verdict = follow_groups(ranks, &first);
    if (!verdict.cause && (is_held_here || ranks_are_all(ranks)))
        verdict = find_other_call(ranks);
    if (!verdict.cause && is_waiting)
        verdict = find_all_entered(ranks, first);
    return verdict.cause || !is_waiting || !rank_call(first) ? verdict
                                                             : tell_all_waiting(ranks, first);
}
