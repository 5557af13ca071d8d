/* The one place that turns what was seen of a hang into an alarm, a note or nothing, and says
 * when. docs/concepts.md has the same table. */
#pragma once

#include "diagnose/hang/servers.h"

struct decision {
    const char *row;                /* of the table, in words */
    uint32_t priority;              /* syslog's; 0 if nothing is to be reported */
    enum confidence confidence;     /* CONFIDENCE_UNPROVED is a note */
    uint64_t after_ms;              /* without progress */
    const struct job_thread *timed; /* whose timeout is why it is only a note */
};

/* For a circle or a dead owner that deadlock_prove() has found. */
extern const struct decision policy_of_proof;

/* What a hang of this job would cost, such as "it has ranks"; NULL for nothing. */
const char *policy_stake(const struct graph *graph);

/* A report is due by then at the latest, or else the job's own watchdog would end it first. */
uint64_t policy_deadline(const struct graph *graph, const struct chain *chain);

/* `finding` is NULL for a chain that is fine. `place` tells one place of waiting from another. */
struct decision policy_decide(const struct graph *graph, const struct chain *chain,
                              const struct finding *finding, bool is_foreground, uint64_t place);

/* For a task or a request, which has no chain of threads. */
struct decision policy_decide_call(const struct graph *graph, enum grounds grounds);

/* All but the processes, which diagnose_finish_hang() adds. */
void hang_incident_write(const struct graph *graph, const struct finding *finding,
                         const struct decision *decision, struct incident *incident);

/* For `mlmon dump --why`. `finding` is NULL for a chain that is fine. */
void explain_chain(string_list *lines, const struct graph *graph, const struct chain *chain,
                   const struct finding *finding, const struct decision *decision);
void explain_call(string_list *lines, const struct waiting_call *call,
                  const struct call_verdict *verdict, const struct decision *decision);
