/* The processes that a profile is taken of. */
#pragma once

#include "cli/whole_job.h"

struct target {
    const struct node_row *row;
    bool is_helper;
};

struct targets {
    struct job_members members;
    VEC(struct target) list; /* the ranks by number, or else the first process; and then helpers */
    size_t left_out;
};

/* A process with its descendants, or a whole job. Without the service it reads procfs. Logs why it
 * fails. */
int targets_find(const char *name, bool wants_job, struct targets *targets);

/* Fills the list from the members. */
void targets_choose(struct targets *targets);

void targets_clear(struct targets *targets);
