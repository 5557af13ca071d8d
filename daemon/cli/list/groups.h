/* mlmon list --group: one row a fingerprint. */
#pragma once

#include "cli/query.h"

/* Returns the exit status. */
int list_groups(const struct query *query, struct reader *reader);
