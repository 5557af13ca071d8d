/* Runs a call that may block, and that the daemon must make itself, on a thread of its own. */
#pragma once

#include <stdbool.h>
#include <systemd/sd-event.h>

struct errands;

typedef void (*errand_step)(void *context);

int errands_open(sd_event *loop, struct errands **errands);

/* Waits a short while for those under way. Returns false, and frees nothing, if some are stuck.
 * Either way no `done` is called any more. */
bool errands_close(struct errands *errands);

/* `work` runs on another thread, and then `done` on the event loop. */
void errands_run(struct errands *errands, errand_step work, errand_step done, void *context);
