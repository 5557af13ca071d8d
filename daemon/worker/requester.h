/* What the ordinary user that a worker runs for may read. */
#pragma once

#include "base/cursor.h"

/* Returns -EACCES if `records` name a requester whom the kernel would not let trace the process
 * of this /proc folder. */
int requester_may_trace(struct cursor records, int proc_fd);
