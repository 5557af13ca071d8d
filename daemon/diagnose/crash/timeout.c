/* A collective that times out ends a rank that had come to it. The one to blame is another. */
#include "base/alloc.h"
#include "base/clock.h"
#include "base/duration.h"
#include "diagnose/fingerprint.h"
#include "diagnose/frames.h"
#include "diagnose/ranks/judge.h"
#include "diagnose/ranks/lines.h"
#include "diagnose/ranks/place.h"
#include "diagnose/verdict.h"

/* The watchdog of PyTorch 2.15. Its words are not known. */
#define NEW_WATCHDOG "c10d::nccl2::*timeoutWatchdog*"

static bool has_timed_out(const struct process *process)
{
    const struct stack *stack =
        process_stack_of(process, process_find_thread(process, process->signal.tid));
    return (process->groups.count && process->groups.items->has_timed_out) ||
           stack_find_function(stack, NEW_WATCHDOG, MAX_FRAMES);
}

/* The victim's words give only the group's name. */
static void learn_members(struct rank_group *own, const process_reports *peers)
{
    VEC_FOREACH(peer, peers)
        VEC_FOREACH(group, &peer->groups)
            if (string_equals(group->name, own->name) &&
                string_equals(group->backend, own->backend)) {
                string_replace(&own->members, string_copy(group->members));
                own->size = group->size;
            }
}

/* Only the peers' Python frames were read, which cannot tell whether one waits for its GPU. */
static void find_place(struct process *process, struct stack_matcher *matcher, bool is_victim)
{
    bool has_unfinished = false;
    rank_place_find(process, matcher, &process->place);
    VEC_FOREACH(group, &process->groups)
        has_unfinished |= rank_group_is_unfinished(group) || group->transfer_age_us;
    if (has_unfinished && (is_victim || !process->place.call))
        schema_clear(&rank_place_schema, &process->place);
    else if (is_victim && !process->place.call)
        process->place.call = string_copy("a collective");
    process->place.is_leaving &= !is_victim;
}

/* Those that waited time out together. So a peer that is on its way out is one more victim, unless
 * its counters are behind. */
static void tell_victims_apart(struct incident *incident, struct rank *ranks)
{
    for (size_t i = 1; i < incident->processes.count; i++) {
        struct process *peer = &incident->processes.items[i];
        const struct stack *main = process_main_stack(peer);
        const bool is_whole = main->frames.count && !peer->remarks.count;
        const bool has_ended =
            peer->place.is_leaving ||
            (is_whole && !stack_find_function(main, SCRIPT_FUNCTIONS, MAX_FRAMES));
        ranks[i].is_suspect = ranks[i].is_behind;
        if (!has_ended || ranks[i].is_behind)
            continue;
        peer->place.is_leaving = false;
        if (!ranks[i].awaited.group)
            string_replace(&peer->place.call, string_copy(rank_call(ranks)));
    }
}

void diagnose_timeout(struct incident *incident, const process_reports *peers,
                      const struct stack_patterns *patterns)
{
    if (!has_timed_out(incident_subject(incident)) || incident->kind == INCIDENT_KILL ||
        incident->kind == INCIDENT_LOAD_FAILURE)
        return;
    uint64_t timeout_ms = 0;
    VEC_FOREACH(own, &incident->processes.items->groups) {
        learn_members(own, peers);
        timeout_ms = own->timeout_ms;
    }
    VEC_FOREACH(peer, peers)
        if (identity_is_rank(&peer->identity))
            schema_copy(&process_schema, peer, VEC_PUSH(&incident->processes, (struct process){0}));

    const struct process *victim = incident_subject(incident);
    struct stack_matcher matcher = {patterns};
    AUTO_FREE struct rank *all = alloc_zeroed(incident->processes.count, sizeof(*all));
    AUTO(ranks_clear)
    struct ranks ranks = {.world_size = victim->identity.world_size,
                          .departed = NO_RANK_NUMBER,
                          .job = identity_job_label(&victim->identity)};
    VEC_FOREACH(process, &incident->processes) {
        find_place(process, &matcher, process == victim);
        all[ranks.list.count] = rank_of(process, &process->place);
        VEC_PUSH(&ranks.list, &all[ranks.list.count]);
    }
    VEC_SORT(&ranks.list, compare_rank_numbers);
    standings_compare(&ranks.list);
    tell_victims_apart(incident, all);
    AUTO(rank_verdict_clear) struct rank_verdict verdict = ranks_judge(&ranks, all, false);

    struct text why = {0};
    text_format(&why, "%s timed out%s%s; %s", string_or(rank_call(all), "a collective"),
                timeout_ms ? " after " : "",
                timeout_ms ? duration_format(timeout_ms * MILLISECOND).text : "",
                string_or(verdict.why, "this rank only waited"));
    /* The job is being torn down, so nothing is left to ask. */
    AUTO_FREE char *next =
        verdict.is_culprit || !string_equals(verdict.cause, "waiting-on-peers")
            ? TAKE(verdict.next)
            : string_format("this rank only waited: compare it with the others in 'mlmon job %s'.",
                            string_is_plain_word(ranks.job) ? ranks.job : "ID");
    AUTO_FREE char *cause =
        string_copy(incident->kind == INCIDENT_CRASH ? "collective-timeout" : incident->cause);
    verdict_set(incident, incident->confidence, cause, text_take(&why), next ?: "run mlmon job.");
    const struct rank *odd = verdict.rank ?: all;
    const struct thread_ref late = thread_ref_of(odd->process, rank_thread(odd));
    if (late.thread)
        verdict_blame(incident, &late);
    string_replace(&incident->look, ranks_look_line(&ranks.list, odd, NULL));
    if (ranks.list.count > 1)
        string_replace(&incident->others, ranks_others_line(&ranks.list, odd));
    const struct stack stack = rank_stack(odd);
    string_replace(&incident->fingerprint, fingerprint_from(cause, fingerprint_hash_stack(&stack)));
}
