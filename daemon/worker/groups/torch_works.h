/* The work that ProcessGroupNCCL has enqueued, and its watchdog has not yet seen finished.
 */
#pragma once

#include "worker/groups/torch_status.h"

/* Adds the oldest collectives to the group. Returns false if the list changed as it was read, or is
 * of an unknown layout. */
bool torch_works_read(const struct backend *backend, struct rank_group *group);
