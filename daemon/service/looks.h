/* Sends a worker to a live process, with all that the daemon knows and the worker cannot. */
#pragma once

#include "service/state.h"

struct looks *looks_new(struct service *service);

/* Only once the workers are gone. */
void looks_free(struct looks *looks);

/* The caller has set the task, the user to charge, the callback and any requester. */
void looks_submit(struct looks *looks, struct workers *pool, const struct watched_process *process,
                  struct worker_request *request);
