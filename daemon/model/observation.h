/* One look at one job: all that a verdict on a hang depends on. */
#pragma once

#include "model/incident.h"

#define STALL_AFTER_IN_HANG_AFTERS 5 /* unless it is set */
/* A pool with a worker for each CPU of a large node, and yet within a job's time for looks. */
#define MAX_PROCESSES_READ 512

/* What the scans know of a process of the job or of its surroundings, without reading it. */
struct scanned_process {
    uint32_t pid, parent_pid;
    bool is_member;
    bool is_foreground; /* the job's first process, or a rank */
    bool is_nearby;     /* a member, a descendant, a server of one, or of a job that one talks to */
    bool is_rank;       /* by its environment */
    bool is_foreign;    /* another user's, or ignored: it is never read */
    bool is_paused, catches_termination;
    bool has_spinner;
    bool has_own_gpu;    /* and not only the one that it was forked with */
    bool may_be_at_task; /* a thread has made some progress lately, or is in its first timeout */
    char *terminal_stop; /* "SIGTTOU", if the kernel stopped it for touching its terminal */
    uint64_t age_ms;
    uint64_t progress_age_ms; /* of its main thread */
    uint64_t busy_age_ms;     /* of the busiest thread */
};

/* A worker that failed, or a thread that ended. */
struct loss {
    uint32_t id;
    uint32_t pid; /* that lost it */
    bool is_thread;
    char *signal, *exception;
    uint32_t exit_code;
    uint64_t age_ms;
};

/* The longest wait at one place that the job has come out of. */
struct past_wait {
    uint64_t place, duration_ms;
};

struct observation {
    uint64_t hang_after_ms;
    uint64_t stall_after_ms; /* 0 for off */
    uint32_t root_pid;
    bool is_job;    /* any other process is judged only by proof */
    bool is_glance; /* no stacks were read, so likewise */
    bool wants_explanation;
    char *stake; /* what a hang would cost, apart from ranks: "it has a GPU open"; or NULL */
    VEC(struct process) processes;       /* those that have been read */
    VEC(struct scanned_process) scanned; /* by pid, and of those too */
    VEC(struct loss) losses;             /* oldest first */
    struct loss finished;                /* the latest worker to exit with status 0 */
    VEC(struct past_wait) past_waits;
    thread_id_list known; /* the culprits of open alarms */
    bool has_open_alarm;
    char *open_cause; /* of that, if only a look can tell when it is over */
    uint64_t open_ms; /* for how long that hang has lasted */
    id_list noted;    /* the keys of the notes whose thread has not moved since */
};

extern const struct schema observation_schema;

void observation_clear(struct observation *observation);

/* With stall-after off, notes still come after its default. */
static inline uint64_t observation_stall_after(const struct observation *seen)
{
    return seen->stall_after_ms ?: STALL_AFTER_IN_HANG_AFTERS * seen->hang_after_ms;
}

/* No more processes will be read, so only the scans can speak for the rest. */
static inline bool observation_is_full(const struct observation *seen)
{
    return seen->processes.count >= MAX_PROCESSES_READ;
}

/* NULL if there is none. */
struct scanned_process *observation_find_scanned(const struct observation *observation,
                                                 uint32_t pid);
