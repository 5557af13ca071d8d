/* A traced call is saved with the records of a death: RECORD_DEATH, the mappings, some memory, and
 * RECORD_DEATH_THREAD. Calls overlap, so all but the first have the thread's id for a pid. */
#pragma once

#include "death_records.h"

#define CALLS_IN_A_BURST 1000
#define CALLS_PER_SECOND 100

/* What left no records. */
struct call_losses {
    uint64_t over_rate;
    uint64_t without_room;
    uint64_t failed_holds;
};
