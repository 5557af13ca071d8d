/* Which job is meant when no id is given. */
#pragma once

#include "cli/query.h"

/* That of the filter's pid, or else the caller's latest in trouble. Narrows the filter to its user.
 * Returns its id, or NULL with the reason logged. */
char *job_choose(struct query *query);
