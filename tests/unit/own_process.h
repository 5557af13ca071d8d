/* A snapshot of the test's own process, as thin as that of a dead one. */
#pragma once

#include "model/snapshot.h"

/* Only the executable mappings, their files, and no memory. */
void own_process_snapshot(struct snapshot *snapshot);

/* Lets the snapshot read this process's memory as it is at the time of each read. */
void own_process_share_memory(struct snapshot *snapshot);
