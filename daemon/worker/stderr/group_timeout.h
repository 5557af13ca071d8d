/* What a rank says when its collective has timed out. Its memory is gone by the time it is read. */
#pragma once

#include "model/process.h"

/* If `words` are those of PyTorch or gloo, adds the group that they tell of, once. */
void group_timeout_read(const char *words, struct process *process);
