/* When a job is worth a worker's time. It is looked at once for each change in its waits, and less
 * often the more often that finds nothing. */
#pragma once

#include "base/clock.h"
#include "diagnose/hang/hang.h"
#include "service/process/jobs.h"

/* How long a lock wait must last before it is checked for a cycle. */
#define LOCK_PATIENCE (2 * SECOND)
#define PLACES_REMEMBERED 8

enum look_kind {
    LOOK_NONE,
    LOOK_GLANCE,      /* reads who holds which lock, and no stacks: cheap enough for any process */
    LOOK_EXAMINATION, /* reads everything */
};

struct plan {
    enum look_kind kind;
    bool is_urgent; /* it can end in an alarm that is due now */
    id_list pids;   /* to read first */
    /* Digests, which tell whether anything has changed since the last look. */
    uint64_t stall;   /* the foreground threads that make no progress, and since when; or 0 */
    uint64_t place;   /* where those wait */
    uint64_t waits;   /* the other stalled threads of those processes */
    uint64_t clients; /* those of its servers that have heard nothing for hang-after */
};

struct schedule {
    struct plan last;      /* of the latest examination */
    id_list chain;         /* the processes that it read */
    uint64_t chain_waits;  /* a digest of their blocked threads */
    thread_id_list movers; /* whose progress it saw */
    uint64_t places[PLACES_REMEMBERED], look_count;
    uint64_t looked_at, rest, glanced_at, glance_rest;
    uint64_t due_at; /* 0 for never */
    bool is_pending; /* a stall will be reported then, if it lasts */
};

/* `members` has the job's first process first; or it has one process that is in no job. */
struct plan schedule_plan(const struct schedule *schedule, const struct table *table,
                          const process_list *members, uint64_t hang_after, bool has_alarm,
                          uint64_t now);

/* For an alarm that only a look can close. */
bool schedule_is_recheck_due(const struct schedule *schedule, uint64_t hang_after, uint64_t now);

/* Whether a look could find requests waiting in it. */
bool process_may_serve(const struct watched_process *process);

void schedule_begin(struct schedule *schedule, const struct table *table, const struct plan *plan,
                    uint64_t now);
void schedule_after_look(struct schedule *schedule, const struct table *table,
                         const struct observation *seen, const struct hang_verdict *verdict,
                         uint64_t now);

/* Makes the job due at once, if it is stalled. */
void schedule_forget(struct schedule *schedule);
void schedule_clear(struct schedule *schedule);

/* Whether a glance will soon be due, if a thread keeps waiting. */
bool process_has_young_lock_wait(const struct watched_process *process);
