/* One journal entry's worth of findings. Its JSON is MLMON_REPORT. */
#pragma once

#include "model/device_fault.h"
#include "model/process.h"

#define INCIDENT_FORMAT 1

enum incident_kind {
    INCIDENT_HANG,
    INCIDENT_CRASH,
    INCIDENT_KILL,
    INCIDENT_LOAD_FAILURE,
    INCIDENT_GPU_ERROR,
    INCIDENT_RECOVERED,
    INCIDENT_ENDED,
    INCIDENT_NODE_ERROR,
    INCIDENT_EXCEPTION,
    INCIDENT_EXIT,
    INCIDENT_SLOW,
};

enum confidence {
    CONFIDENCE_UNPROVED,
    CONFIDENCE_LIKELY,
    CONFIDENCE_CERTAIN,
};

struct thread_id {
    uint32_t pid, tid;
};

typedef VEC(struct thread_id) thread_id_list;

struct incident {
    uint32_t format;
    char *id;          /* 32 hex digits */
    char *fingerprint; /* 16 hex digits */
    uint64_t time_us;  /* since the epoch */
    char *host;
    enum incident_kind kind;
    enum confidence confidence;
    char *cause;
    uint32_t priority;     /* syslog's: 3 and 4 are alarms */
    uint64_t duration_ms;  /* of a hang */
    uint32_t gpu_count;    /* that a hung job has open on this node */
    uint64_t gpu_seconds;  /* in a closing entry: for how long those stood idle, in all */
    uint32_t repeats;      /* how many like it this entry stands for, if more than itself */
    string_list merged;    /* the latest of those: "pid 12" */
    char *hang_id;         /* the hang that a `recovered` or `ended` entry closes */
    char *follows_id;      /* the failure of which this is a consequence */
    bool is_survived;      /* a child has crashed, and so far its job goes on */
    uint32_t lost_percent; /* of a slow job's time */
    char *why, *look, *others, *next;
    char *before, *memory;          /* what the job did until it failed, and how its memory grew */
    VEC(struct thread_id) culprits; /* the threads to read, in order */
    VEC(struct process) processes;  /* the first is the one to blame */
    string_list remarks;

    /* An error's own, or one at the time of a hang or a crash. */
    VEC(struct device_fault) gpu_faults, node_faults;
    string_list related_ids; /* of an error: the hangs and crashes that it may explain */
};

extern const struct schema incident_schema, thread_id_schema;
extern const char *const incident_kind_names[], *const confidence_names[];

void incident_clear(struct incident *incident);

/* NULL if there is none. */
struct process *incident_find_process(const struct incident *incident, uint32_t pid);

/* The process to blame. Never NULL: an incident with no process gives an empty one. */
const struct process *incident_subject(const struct incident *incident);

/* Whether one of its threads is a culprit. */
bool incident_blames(const struct incident *incident, const struct process *process);

/* NULL if it has none. */
struct device_fault *incident_fault(const struct incident *incident);
/* Takes what the fault owns. */
void incident_add_fault(struct incident *incident, struct device_fault fault);

static inline bool incident_is_from_kernel_log(const struct incident *incident)
{
    return incident->kind == INCIDENT_GPU_ERROR || incident->kind == INCIDENT_NODE_ERROR;
}

/* Names one more process in the list of an entry that stands for several. */
void merged_list_add(string_list *merged, char *label);
/* "pid 12, job 8841, rank 3" */
char *merged_label(uint32_t pid, const struct identity *identity);

bool incident_is_alarm(const struct incident *incident);

static inline bool incident_closes_hang(const struct incident *incident)
{
    return incident->kind == INCIDENT_RECOVERED || incident->kind == INCIDENT_ENDED;
}

/* Whether it shows a process that its user could not have traced. */
bool incident_is_privileged(const struct incident *incident);
