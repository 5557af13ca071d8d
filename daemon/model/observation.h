/* One look at one job: all that a verdict on a hang depends on. */
#pragma once

#include "model/incident.h"

#define STALL_AFTER_IN_HANG_AFTERS 5 /* unless it is set */
/* A pool with a worker for each CPU of a large node, and yet within a job's time for looks. */
#define MAX_PROCESSES_READ 512

/* What the scans know of a process of the job, or of one that the job waits for. */
struct outline {
    uint32_t pid, parent_pid;
    bool is_member;
    bool is_rank;    /* by its environment */
    bool is_foreign; /* another user's, or ignored: it is never read */
    bool is_paused, catches_termination;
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
    bool is_job;                   /* any other process is judged only by proof */
    bool is_glance;                /* no stacks were read, so likewise */
    VEC(struct process) processes; /* those that have been read */
    VEC(struct outline) outlines;  /* by pid, and of those too */
    VEC(struct loss) losses;       /* oldest first */
    VEC(struct past_wait) past_waits;
    thread_id_list known; /* the culprits of open alarms */
    bool has_open_alarm;
    id_list noted; /* the keys of the notes whose thread has not moved since */
};

/* An observation, and the verdict that it got. */
struct recording {
    struct observation observation;
    char *cause; /* NULL if there was nothing to report */
    enum confidence confidence;
};

extern const struct schema observation_schema, recording_schema;

void observation_clear(struct observation *observation);

/* No more processes will be read, so only the scans can speak for the rest. */
static inline bool observation_is_full(const struct observation *seen)
{
    return seen->processes.count >= MAX_PROCESSES_READ;
}

/* NULL if there is none. */
struct outline *observation_find_outline(const struct observation *observation, uint32_t pid);
