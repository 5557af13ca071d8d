/* Starts the process of a worker. */
#pragma once

#include <sys/types.h>

#include "base/text.h"
#include "model/worker_protocol.h"

struct spawn {
    enum worker_task task;
    uint32_t pid;
    const struct text *input;
    int output_fd;
    const int *fds; /* several must be clear of the numbers that they get in the worker */
    size_t fd_count;
    char *variable; /* its whole environment, or NULL */
};

/* Returns its pid, or a negative errno. */
pid_t spawn_worker(const struct spawn *spawn);
