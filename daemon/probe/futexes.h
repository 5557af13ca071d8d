/* The trace of one process's futexes: the only probe on system calls. */
#pragma once

#include "futex_records.h"
#include "probe/skeleton.h"
#include "python_walk.h"

struct futexes;

/* Loads the programs and attaches none. `python_base` is 0 for a process with no interpreter. */
int futexes_open(const struct probe_setup *setup, uint32_t pid, uint64_t python_base,
                 const struct python_walk *walk, struct futexes **futexes);
void futexes_close(struct futexes *futexes);
DEFINE_POINTER_CLEANUP(struct futexes *, futexes_close)

/* -ESRCH if there is no such process. */
int futexes_start(struct futexes *futexes);

/* Readable when stack copies pile up; futexes_drain() then makes room for more. */
int futexes_fd(const struct futexes *futexes);
void futexes_drain(struct futexes *futexes);

/* Detaches, and appends the stack copies and then a RECORD_FUTEX for each futex. */
int futexes_stop(struct futexes *futexes, struct futex_window *window, struct text *records);
