/* mlmon list --gpu-time-by: the GPU time that hangs have cost, from their closing entries. */
#pragma once

#include "cli/query.h"

/* Returns the exit status. */
int list_gpu_time(const struct query *query);
