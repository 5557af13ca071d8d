/* Registers and stacks of threads that are on a CPU. Their saved registers are stale, and give
 * wrong stacks that look right, so these come from one perf sample each. */
#pragma once

#include "model/snapshot.h"

/* Samples the threads that have `no_registers`, and clears that for those that ran in time. */
void running_sample(struct snapshot *snapshot);

/* For one thread, as often as needed. A zeroed one is closed. */
struct running_reader {
    struct thread_snapshot *thread;
    int fd;
    struct perf_event_mmap_page *buffer;
    bool is_armed;
};

bool running_open(struct running_reader *reader, struct thread_snapshot *thread);
void running_close(struct running_reader *reader);

/* Returns whether the thread ran before the deadline. */
bool running_read(struct running_reader *reader, uint64_t deadline, struct memory *memory);
