/* Whether a job is stuck, and why:
 *
 *     foreground calls -> releasers -> chain and progress -> findings -> policy -> one incident
 */
#pragma once

#include "diagnose/stack_patterns.h"
#include "model/observation.h"

/* What a process has turned out to be, which the scans cannot tell. */
struct process_use {
    uint32_t pid;
    uint32_t program_tid; /* 0 for the main thread */
    bool is_server;
};

struct hang_verdict {
    /* Processes to read first. Unless the observation is full, the rest means nothing yet. */
    id_list unread;

    /* It has a cause if there is something to report now. It has no processes yet. */
    struct incident incident;
    uint64_t evidence;      /* equal for two looks that show the same thing */
    uint64_t note_key;      /* equal for two notes that would say the same */
    uint32_t looks_needed;  /* that agree, in a row */
    thread_id_list waiters; /* the hang is over when these move */
    bool is_of_tasks;       /* or rather when a look says so: */
    bool have_tasks_recovered;

    uint64_t due_in_ms;       /* when a stall would be reported if it lasts; 0 for never */
    uint64_t place, age_ms;   /* of the longest stall, reported or not */
    struct thread_id stalled; /* its foreground thread */
    thread_id_list movers;    /* whose progress is why a foreground thread may wait */
    thread_id_list spinners;  /* on a chain: only a tripwire can tell whether they progress */
    string_list explanation;  /* in lines, if the observation wants one */
    VEC(struct process_use) uses;
    bool has_standing_note; /* it would be written again */
    bool was_missed;        /* a thread was caught between two waits: look again */
    bool wants_stacks;      /* after a glance: they could give a proof */
};

void diagnose_hang(const struct observation *seen, const struct stack_patterns *patterns,
                   struct hang_verdict *verdict);
void hang_verdict_clear(struct hang_verdict *verdict);

/* Completes the verdict's incident, which takes the observation's processes. */
void diagnose_finish_hang(struct incident *incident, struct observation *seen,
                          const struct stack_patterns *patterns);

/* For an incident that has its subject, and closes the alarm `hang`. */
void diagnose_recovery(struct incident *incident, const struct incident *hang, bool has_exited);
/* Takes `how`: "pid 12 died of SIGTERM". */
void diagnose_end_of_hang(struct incident *incident, const struct incident *hang, char *how);
