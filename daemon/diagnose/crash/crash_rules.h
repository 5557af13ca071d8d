/* The rules for a death by signal. Each returns whether it gave the verdict. */
#pragma once

#include "base/size.h"
#include "diagnose/verdict.h"

#define NEXT_FOR_BUG                                                                               \
    "a bug in that code or in what it was given: send this report to its maintainers."
#define NEXT_WITHOUT_WORDS "its reason is usually the last thing on the job's stderr."

struct crash {
    struct incident *incident;
    const struct process *process;
    const struct signal_report *signal;
    const struct stack *stack;
    const char *loading;
};

/* Takes `why`. */
static inline bool crash_conclude(const struct crash *crash, const char *cause, char *why,
                                  const char *next)
{
    verdict_set(crash->incident, CONFIDENCE_CERTAIN, cause, why, next);
    return true;
}

bool crash_explain_self_test(const struct crash *crash);
bool crash_explain_abort(const struct crash *crash);
bool crash_explain_fault(const struct crash *crash);

/* These build on the verdict of the rules above. */
bool crash_blame_rewritten_library(const struct crash *crash);
bool crash_blame_duplicate_runtime(const struct crash *crash);
void crash_mention_changed_library(const struct crash *crash);

/* "stress (pid 12, uid 0)". */
char *signal_sender_label(const struct signal_report *signal);
