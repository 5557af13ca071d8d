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

#define WORDS_OF_NCCL "*caught collective operation timeout*"
#define WORDS_OF_GLOO "*gloo*Timed out waiting*"
/* The watchdog of PyTorch 2.15. Its words are not known. */
#define NEW_WATCHDOG "c10d::nccl2::*timeoutWatchdog*"

/* NULL if its own words tell of no timeout. */
static const char *find_words(const struct process *process)
{
    if (string_matches(process->exception_text, WORDS_OF_NCCL))
        return process->exception_text;
    VEC_FOREACH(exception, &process->exceptions)
        if (string_matches(exception->message, WORDS_OF_NCCL "|" WORDS_OF_GLOO))
            return exception->message;
    const struct stack *stack =
        process_stack_of(process, process_find_thread(process, process->signal.tid));
    const char *words = stack_find_function(stack, NEW_WATCHDOG, MAX_FRAMES) ? "" : NULL;
    VEC_FOREACH(line, &process->stderr_tail)
        if (process->signal.name && !process->signal.is_fault &&
            string_matches(*line, WORDS_OF_NCCL))
            words = *line;
    return words;
}

/* What follows `key`, up to one of the `ends`; NULL if it is not there. */
static char *value_after(const char *words, const char *key, const char *ends)
{
    const char *value = strstr(words, key);
    return value ? string_copy_n(value + strlen(key), strcspn(value + strlen(key), ends)) : NULL;
}

static uint64_t number_after(const char *words, const char *key)
{
    AUTO_FREE char *value = value_after(words, key, " ,)");
    return value ? strtoull(value, NULL, 10) : 0;
}

/* Its memory is gone, but it said "[PG ID 0 PG GUID 0(default_pg) Rank 0] ... WorkNCCL(SeqNum=21,
 * OpType=ALLREDUCE, NumelIn=64, NumelOut=64, Timeout(ms)=8000)". A peer knows the group's members.
 */
static void add_group_from_words(struct incident *incident, const char *words)
{
    AUTO_FREE char *name = value_after(words, "PG GUID ", "( "),
                   *type = value_after(words, "OpType=", ",");
    const uint64_t number = number_after(words, "SeqNum=");
    if (!name || !number || !type || string_matches(type, "SEND|RECV*") ||
        (string_equals(type, "COALESCED") && number_after(words, "NumelIn=") - 1 >= UINT32_MAX))
        return;
    struct rank_group own = {string_copy("nccl"),
                             TAKE(name),
                             .timeout_ms = number_after(words, "Timeout(ms)="),
                             .has_enqueued = true,
                             .has_completed = true,
                             .enqueued = number,
                             .completed = number - 1};
    VEC_PUSH(&own.collectives, (struct collective){number, collective_name_of_type(type),
                                                   number_after(words, "NumelIn=")});
    VEC_FOREACH(peer, &incident->processes)
        VEC_FOREACH(group, &peer->groups)
            if (string_equals(group->name, own.name) &&
                string_equals(group->backend, own.backend)) {
                string_replace(&own.members, string_copy(group->members));
                own.size = group->size;
            }
    VEC_PUSH(&incident->processes.items->groups, own);
}

/* Only the peers' Python frames were read, which cannot tell whether one waits for its GPU. */
static void find_place(struct process *process, struct stack_matcher *matcher, bool has_timed_out)
{
    bool has_unfinished = false;
    rank_place_find(process, matcher, &process->place);
    VEC_FOREACH(group, &process->groups)
        has_unfinished |= rank_group_is_unfinished(group);
    if (has_unfinished && (has_timed_out || !process->place.call))
        schema_clear(&rank_place_schema, &process->place);
    else if (has_timed_out && !process->place.call)
        process->place.call = string_copy("a collective");
    process->place.is_leaving &= !has_timed_out;
}

void diagnose_timeout(struct incident *incident, const process_reports *peers,
                      const struct stack_patterns *patterns)
{
    AUTO_FREE char *words = string_copy(find_words(incident_subject(incident)));
    if (!words || incident->kind == INCIDENT_KILL || incident->kind == INCIDENT_LOAD_FAILURE)
        return;
    VEC_FOREACH(peer, peers)
        if (identity_is_rank(&peer->identity))
            schema_copy(&process_schema, peer, VEC_PUSH(&incident->processes, (struct process){0}));
    add_group_from_words(incident, words);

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
    AUTO(rank_verdict_clear) struct rank_verdict verdict = ranks_judge(&ranks, all, false);

    const uint64_t timeout_ms =
        number_after(words, "Timeout(ms)=") ?: number_after(words, "Timed out waiting ");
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
