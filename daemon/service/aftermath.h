/* When one rank fails, its peers abort and the launcher kills the rest. Those deaths are notes that
 * point to the first failure, and not alarms of their own. */
#pragma once

#include "model/incident.h"

struct first_failure {
    char *id, *job, *step;
    uint32_t uid, parent_pid;
    uint64_t time;
    bool is_hang;
};

struct aftermath {
    VEC(struct first_failure) failures; /* oldest first */
};

void aftermath_clear(struct aftermath *aftermath);

/* Remembers an incident that has its id, if it is a rank's failure. */
void aftermath_add(struct aftermath *aftermath, const struct incident *incident, uint64_t now);

/* Makes a crash or a kill a consequence, if it is one. `started_at` is when its subject was. */
void aftermath_judge(const struct aftermath *aftermath, struct incident *incident,
                     uint64_t started_at, uint64_t now);
