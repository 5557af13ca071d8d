/* What the end of a process's stderr says of its hang or its death. */
#pragma once

#include "base/cursor.h"
#include "model/process.h"
#include "model/snapshot.h"

#define STDERR_LINES_QUOTED 20

/* Takes the RECORD_STDERR, if there is one, and a report that has its stacks. Adds the lines to
 * quote. Of a dead process it adds the exception, line or timeout that explains its end, and of a
 * live one the latest exception to end a thread. */
void last_output_read(struct cursor records, struct snapshot *snapshot, struct process *process);
