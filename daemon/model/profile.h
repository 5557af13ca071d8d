/* What `mlmon profile` has found. Its JSON is what --json prints. */
#pragma once

#include "model/timeline.h"

struct use_share {
    enum time_use use;
    uint32_t percent;
};

struct process_profile {
    uint32_t pid;
    char *comm, *rank;
    bool is_helper;
    uint32_t samples; /* of the thread that does its work */
    uint64_t step_us, resident_bytes;
    VEC(struct use_share) time; /* one for each use, in their order */
    char *own_line;             /* where it mostly is */
    time_spent_list stacks;
};

struct profile {
    char *job;
    uint64_t duration_ms;
    uint32_t rate;
    char *cause, *why, *look, *others, *next;
    char *late_rank;
    VEC(struct process_profile) processes; /* the helpers come last */
    string_list remarks;
};

extern const struct schema profile_schema;

void profile_clear(struct profile *profile);

/* "rank 1 (pid 12)", "helper of rank 1 (pid 14)" or "python (pid 12)". */
char *process_profile_label(const struct process_profile *process);
