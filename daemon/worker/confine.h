/* How a worker gives up its privileges, in the order in which it does so. */
#pragma once

#include <stdbool.h>

#include "task_records.h"

#define NOBODY 65534

/* Limits memory, goes first when that runs short, and survives a mapped file that is truncated. */
void confine_resources(void);

/* Either may be -1, to stay where we are. */
struct job_place {
    int root_fd, user_namespace_fd;
    /* Under Yama, a thread's registers in procfs need CAP_SYS_PTRACE at each read. Only for a
     * worker that goes on to confine_to_open_files(). */
    bool keeps_tracing;
};
#define OWN_PLACE ((struct job_place){-1, -1})

/* Enters the job's place, and takes its user and groups with no capability. The job's user still
 * cannot trace the worker. */
int confine_to_user(const struct credentials *credentials, struct job_place place);

/* From here on it can only read, and write to what is open already. */
int confine_system_calls(void);

/* The same, but it opens nothing more. It may sleep, and take perf samples. */
int confine_to_open_files(void);
