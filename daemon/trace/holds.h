/* Continues the processes that BPF has stopped, also if mlmon dies. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "probe/calls.h"

struct holds;

/* Starts a process that outlives mlmon for as long as it takes to continue all that are held. Call
 * it before any thread is started. */
int holds_open(const struct calls_bpf *calls, struct holds **holds);
void holds_close(struct holds *holds);

/* From its next exec on, the process and its descendants are held at new code. */
int holds_begin(struct holds *holds, pid_t pid);

/* Continues all, and holds none from now on. */
void holds_end(struct holds *holds);

/* Does nothing to a process that is not held. */
void holds_release(const struct holds *holds, uint32_t pid);

/* Continues those whose listing must have been lost: they have waited long, and not for us. */
void holds_release_forgotten(const struct holds *holds,
                             bool (*is_waiting)(void *context, uint32_t pid), void *context);
