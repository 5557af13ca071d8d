/* The node as one user may see it at one moment: what `mlmon top` shows. */
#pragma once

#include "model/incident.h"

/* Worst last. */
enum row_state {
    ROW_IDLE,
    ROW_WORKING,
    ROW_SLOW,
    ROW_PAUSED,
    ROW_SPINNING,
    ROW_WAITING, /* for a lock, or in a stall that has had a note */
    ROW_DISK,
    ROW_HUNG,
    ROW_DEADLOCK,
};

struct node_row {
    uint32_t pid, parent_pid, uid;
    char *comm, *exe;
    struct identity identity;
    bool is_job;
    bool is_blamed; /* for an open hang, or for being late */
    enum row_state state;
    uint32_t threads, running, blocked;
    uint32_t cpu_permille;    /* of one CPU, between the last two scans */
    uint64_t longest_wait_ms; /* that is not idle */
    uint64_t progress_age_ms; /* since it last got anywhere */
    uint64_t resident_bytes;
    uint32_t input_permille, ranks_permille; /* of its time that it has lately waited for each */
    char *reason;
    char *own_line;    /* of the job's code, where it mostly is, or where a report found it */
    char *incident_id; /* its latest */
};

struct node_incident {
    char *id;
    uint64_t time_us;
    enum incident_kind kind;
    enum confidence confidence;
    uint32_t priority, pid, uid;
    char *cause, *command, *why;
};

struct node {
    char *host;
    char *version;       /* of the daemon */
    uint64_t time_us;    /* of the scan, since the epoch */
    bool is_own_only;    /* the caller sees only its own processes and incidents */
    bool has_other_pids; /* than the caller's PID namespace has */
    bool is_reporting;   /* a death has been seen, and is not in the journal yet */
    uint32_t jobs, threads, open_hangs;
    uint32_t recent_crashes; /* in the last hour */
    uint64_t lost_records;
    char *refusal;        /* of some of the probes, by the kernel */
    uint32_t own_cpu_ppm; /* mlmon and its workers, in millionths of one CPU */
    uint64_t own_memory_kib;
    VEC(struct node_row) rows;           /* by pid */
    VEC(struct node_incident) incidents; /* latest first */
};

extern const struct schema node_schema, node_row_schema, node_incident_schema;
extern const char *const row_state_names[];

void node_clear(struct node *node);

/* NULL if there is none. */
const struct node_row *node_find_row(const struct node *node, uint32_t pid);
