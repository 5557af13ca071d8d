/* What a trace of one process's futexes adds up. A waiter's stack comes as RECORD_DEATH_MEMORY and
 * then RECORD_THREAD_DETAIL, each with the number of the copy in place of a pid. */
#pragma once

#include "task_records.h"

#define MAX_FUTEXES 16384
#define MAX_FUTEX_STACKS 1024

struct futex_totals {
    uint64_t waits, timeouts, wakes;
    uint64_t waiting_at_start, waiting_at_end;
    uint64_t total_ns, longest_ns;
    uint64_t copy; /* the number of its stack copy, or 0 */
    uint32_t waker_tid, padding;
    char waker_comm[COMM_SIZE];
};

struct futex_record {
    struct record_header header;
    uint64_t address;
    struct futex_totals totals;
};

struct futex_window {
    struct process_sample process;
    uint64_t start_ns, end_ns;
    uint64_t lost_calls; /* waits and wakes that are in no total */
};
