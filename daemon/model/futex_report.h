/* What a trace of one process's futexes found. */
#pragma once

#include "model/stack.h"

struct traced_futex {
    uint64_t address;
    char *symbol;
    uint64_t waits, timeouts;
    uint64_t waiting_at_start, waiting_at_end; /* among the waits, and timed only in the trace */
    uint64_t total_ns, longest_ns;
    uint64_t wakes; /* calls that woke a thread */
    uint32_t last_waker_tid;
    char *last_waker_name;
    uint32_t waiter_tid; /* whose stack this is; 0 if there is none */
    char *waiter_name;
    struct stack stack;
};

struct futex_report {
    uint32_t pid;
    char *comm;
    uint64_t duration_ns;
    uint64_t lost_calls, missing_stacks;
    VEC(struct traced_futex) futexes; /* most waited for first */
    string_list remarks;
};

extern const struct schema futex_report_schema;

void futex_report_clear(struct futex_report *report);
