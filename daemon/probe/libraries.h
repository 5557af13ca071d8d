/* The iterator that lists processes' libraries into the event ring. */
#pragma once

#include "probe/skeleton.h"

struct libraries_bpf;

int libraries_open(const struct probe_setup *setup, struct libraries_bpf **libraries);
void libraries_close(struct libraries_bpf *libraries);

/* Lists as many of the processes as the ring has room for, at most LISTINGS_PER_PASS. Never
 * blocks. */
int libraries_list(struct libraries_bpf *libraries, const uint32_t *pids, size_t count);
