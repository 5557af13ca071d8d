/* How a worker gives up its privileges, in the order in which it does so. */
#pragma once

#include "task_records.h"

/* Limits memory, goes first when that runs short, and survives a mapped file that is truncated. */
void confine_resources(void);

/* Enters the job's root unless `root_fd` is -1, and takes its user and groups with no capability.
 * The job's user still cannot trace the worker. */
int confine_to_user(const struct credentials *credentials, int root_fd);

/* From here on it can only read, and write to what is open already. */
int confine_system_calls(void);
