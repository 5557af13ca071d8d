/* The Others line for a group: processes that do the same thing are folded together. */
#pragma once

#include "model/process.h"

struct other_processes {
    char *activity;
    VEC(uint32_t) pids;
};

struct others {
    VEC(struct other_processes) groups;
};

void others_clear(struct others *others);

/* Takes `activity`, which follows the pids: "in all_reduce". */
void others_add(struct others *others, const struct process *process, char *activity);

/* "pids 12, 14-19 in all_reduce; pid 10 idle", or NULL. */
char *others_line(const struct others *others);

/* "pid 12". */
char *process_label(const struct process *process);
