/* The few moments in a process's life that a periodic scan would miss. */
#pragma once

#include "task_records.h"

/* Sent only for a child of a threaded parent: it lacks the threads that its locks may name. */
struct fork_record {
    struct process_sample child;
    uint32_t parent_thread_count;
    uint32_t padding;
};

/* RECORD_EXEC is a process_sample, sent only for a program that is new in its root. */

struct exit_record {
    struct record_header header;
    uint64_t start_ns;
    int32_t status; /* as from wait() */
    /* The parent, if the process ran the same program and a signal that it had not sent killed it.
     */
    uint32_t bereaved_pid;
};
