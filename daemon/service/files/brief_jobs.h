/* Jobs that end within moments. Those that end well wasted their probes, so after many of them a
 * user's next ones wait for theirs. Those that fail before they have probes are counted. */
#pragma once

#include "service/process/table.h"

struct brief_user {
    uint32_t uid;
    uint64_t paid_off_at;
};

struct brief_jobs {
    VEC(struct brief_user) users;
    uint64_t unseen_failures, next_log_at;
};

void brief_jobs_add_exit(struct brief_jobs *jobs, const struct watched_process *process,
                         uint64_t now);

uint64_t brief_jobs_due_at(const struct brief_jobs *jobs, const struct watched_process *process,
                           uint64_t now);

/* Logs the count, at most once a minute unless it is the last chance. */
void brief_jobs_tick(struct brief_jobs *jobs, uint64_t now, bool is_last);
