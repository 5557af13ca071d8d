/* The iterators over threads. */
#pragma once

#include "probe/skeleton.h"

struct waits_bpf;

/* Logs a failure: nothing works without these. */
int waits_open(const struct probe_setup *setup, struct waits_bpf **waits);
/* Quicker, and cannot sample. */
int waits_open_describer(const struct probe_setup *setup, struct waits_bpf **waits);
void waits_close(struct waits_bpf *waits);
DEFINE_POINTER_CLEANUP(struct waits_bpf *, waits_close)

/* Appends a sample record for every process and thread. Never blocks. */
int waits_sample(struct waits_bpf *waits, struct text *records);

/* A worker inherits this descriptor, and hands it to waits_describe(). */
int waits_describer_fd(const struct waits_bpf *waits);

/* Appends the detail records of one process. Kernels before 6.1 add those of all others. */
int waits_describe(int describer_fd, uint32_t pid, struct text *records);
