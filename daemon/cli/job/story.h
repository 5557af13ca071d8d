/* What happened to a job, in order. */
#pragma once

#include "model/incident.h"

struct event {
    char *id, *host, *rank, *cause, *why, *look;
    uint64_t time_us;
    uint32_t pid;
    enum incident_kind kind;
    bool is_alarm;
    uint32_t more; /* later ones of the same kind and cause, which it stands for */
    char *more_ranks;
};

typedef VEC(struct event) event_list;

extern const struct schema event_schema;

void story_add(event_list *story, const struct incident *incident);

/* Sorts it by time, and folds what is alike into the first of it. */
void story_condense(event_list *story);
