/* Threads that wait for each other in a circle. */
#include "base/alloc.h"
#include "diagnose/hang_rules.h"

#define MAX_CYCLE_LENGTH 256
#define STEPS_TO_TELL 6

static struct suspect holder_of(const struct incident *incident, const struct suspect *waiter)
{
    const struct wait *wait = &waiter->thread->wait;
    return suspect_find(incident, wait->holder_pid, wait->holder_tid);
}

/* A timed wait ends by itself, so it counts only once it has lasted. */
static bool is_edge(const struct suspect *waiter, const struct hang_criteria *criteria)
{
    return waiter->thread && waiter->thread->wait.holder_tid &&
           suspect_has_waited(waiter, waiter->thread->wait.timed ? criteria->hang_after_ms : 0) &&
           !suspect_is_known(waiter, criteria);
}

/* The length of the cycle through `start`, or 0. */
static size_t cycle_length(const struct incident *incident, const struct suspect *start,
                           const struct hang_criteria *criteria)
{
    struct suspect at = *start;
    for (size_t length = 1; length <= MAX_CYCLE_LENGTH && is_edge(&at, criteria); length++) {
        at = holder_of(incident, &at);
        if (at.thread == start->thread)
            return length;
    }
    return 0;
}

static void tell_step(struct text *why, const struct wait *wait, size_t length)
{
    if (wait->kind == WAIT_JOIN) {
        text_format(why, " joins thread %u", wait->holder_tid);
        return;
    }
    text_format(why, " wants %s%s", wait->name ? "mutex " : "a mutex", string_or(wait->name, ""));
    if (length == 1)
        text_add(why, ", which it holds itself");
    else
        text_format(why, " held by thread %u", wait->holder_tid);
}

static void report_cycle(struct incident *incident, struct suspect at, size_t length)
{
    struct text why = {0};
    bool has_timeout = false, has_lock = false;
    text_format(&why, "deadlock: thread %u", at.thread->tid);
    for (size_t step = 0; step < length; step++, at = holder_of(incident, &at)) {
        verdict_blame(incident, &at);
        has_timeout |= at.thread->wait.timed;
        has_lock |= at.thread->wait.kind != WAIT_JOIN;
        if (step < STEPS_TO_TELL) {
            text_add(&why, step ? ", which" : "");
            tell_step(&why, &at.thread->wait, length);
        }
    }
    if (length > STEPS_TO_TELL)
        text_format(&why, ", and so on around %zu threads", length);
    verdict_set(incident, has_timeout ? CONFIDENCE_LIKELY : CONFIDENCE_CERTAIN,
                has_lock ? "lock-cycle" : "join-cycle", text_take(&why),
                has_timeout ? "only a timeout can end it: restart the job, or wait for that."
                            : "it will not recover: restart the job.");
}

bool find_cycle(struct incident *incident, const struct hang_criteria *criteria)
{
    VEC_FOREACH(process, &incident->processes) {
        VEC_FOREACH(thread, &process->threads) {
            const struct suspect start = suspect_of(process, thread);
            const size_t length = cycle_length(incident, &start, criteria);
            if (length) {
                report_cycle(incident, start, length);
                return true;
            }
        }
    }
    return false;
}
