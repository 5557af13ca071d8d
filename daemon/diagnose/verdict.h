/* What all rules share in writing their verdict. */
#pragma once

#include "base/text.h"
#include "diagnose/diagnose.h"

/* A thread of an incident. */
struct suspect {
    const struct process *process;
    const struct thread *thread;
    const struct stack *stack;
};

/* `thread` is NULL if there is no such thread. */
struct suspect suspect_find(const struct incident *incident, uint32_t pid, uint32_t tid);
struct suspect suspect_of(const struct process *process, const struct thread *thread);

/* Whether it has been blocked, or has repeated one wait, for at least this long. */
bool suspect_has_waited(const struct suspect *suspect, uint64_t duration_ms);

void verdict_blame(struct incident *incident, const struct suspect *suspect);

/* Takes `why`. */
void verdict_set(struct incident *incident, enum confidence confidence, const char *cause,
                 char *why, const char *next);

/* Puts the process to blame first, and derives the priority, the fingerprint and the lines that
 * the rule left unset, and counts the subject's other threads in Others. Suspects are invalid
 * afterwards. */
void verdict_finish(struct incident *incident, enum incident_kind kind);
