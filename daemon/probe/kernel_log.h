/* The kernel's log from now on, read without blocking. */
#pragma once

#include <stdint.h>

struct kernel_log {
    int fd;
    uint64_t next_sequence; /* 0 until a line has been read */
    uint64_t lost_lines;    /* overwritten before they were read; a lower bound */
};

typedef void (*kernel_line_handler)(void *context, const char *line);

/* -ENODEV if something else stands in for /dev/kmsg, as in a container. */
int kernel_log_open(struct kernel_log *log);

/* Reads a bounded number of lines, so that a flood cannot hold the loop. */
int kernel_log_read(struct kernel_log *log, kernel_line_handler handler, void *context);
