/* The kernel's log read without blocking. */
#pragma once

#include <stdint.h>

struct kernel_log {
    int fd;
    uint64_t next_sequence; /* 0 until a line has been read */
    uint64_t first_wanted;
    uint64_t lost_lines; /* overwritten before they were read; a lower bound */
};

typedef void (*kernel_line_handler)(void *context, const char *line);

/* It starts at the end. -ENODEV if something else stands in for /dev/kmsg, as in a container. */
int kernel_log_open(struct kernel_log *log);

/* Reads a bounded number of lines, so that a flood cannot hold the loop. Returns 1 if there may be
 * more. */
int kernel_log_read(struct kernel_log *log, kernel_line_handler handler, void *context);

/* Reads from an earlier `next_sequence` to the end. For 0 it only learns where the end is. */
int kernel_log_catch_up(struct kernel_log *log, uint64_t sequence, kernel_line_handler handler,
                        void *context);
