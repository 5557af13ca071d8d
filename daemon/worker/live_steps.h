/* The steps by which every worker for a live process gives up its privileges. */
#pragma once

#include "worker/capture/live.h"

/* A process_describer that uses the BPF program at FIRST_WORKER_FD. */
int live_describe(uint32_t pid, bool with_threads, struct text *records);

/* Closes what needed privilege, and becomes the job's user in its root, unless that user has
 * started it. `own_fds` gets this worker's /proc/self/fd, which cannot be reached from there. */
int live_become_user(struct live_capture *capture, int *own_fds);

/* Opens the job's files, closes the ways to any other, and confines the system calls. */
int live_open_files(struct live_capture *capture, int *own_fds);

int open_own_fds(void);
