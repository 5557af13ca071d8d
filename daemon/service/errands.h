/* Runs a call that may block, and that the daemon must make itself, on a thread of its own. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <systemd/sd-event.h>

struct errands;

typedef void (*errand_step)(void *context);

int errands_open(sd_event *loop, struct errands **errands);

/* Waits a short while for those under way. Returns false, and frees nothing, if some are stuck.
 * Either way no `done` is called any more. */
bool errands_close(struct errands *errands);

/* `work` runs on another thread, and then `done` on the event loop. */
void errands_run(struct errands *errands, errand_step work, errand_step done, void *context);

/* The same for a call that a job can keep from returning. One user's get only a share of the
 * threads, and all users' never get them all. */
void errands_run_for(struct errands *errands, uint32_t uid, errand_step work, errand_step done,
                     void *context);
