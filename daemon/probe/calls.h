/* The probes of `mlmon trace`, which have a ring of their own. */
#pragma once

#include <sys/types.h>

#include "call_records.h"
#include "probe/skeleton.h"
#include "python_walk.h"

struct calls_bpf;

/* Calls after the first `limit` are passed over, unless that is 0. */
int calls_open(const struct probe_setup *setup, uint32_t limit, struct calls_bpf **calls);
void calls_close(struct calls_bpf *calls);

int calls_ring_fd(const struct calls_bpf *calls);
struct call_losses calls_losses(const struct calls_bpf *calls);

/* From the process's next exec, it and its descendants stop and list their new files before they
 * run any code of those. Returns a descriptor, and closing that ends it. */
int calls_hold_at_new_code(const struct calls_bpf *calls, pid_t pid);

/* The map from the pid of each process that is stopped so, to when it was stopped. */
int calls_held_fd(const struct calls_bpf *calls);

/* Lists the new files of all processes in scope, and stops none. */
int calls_list_new_files(const struct calls_bpf *calls);

/* Probes a function in one process. NULL, with errno set, if the kernel refuses. */
struct bpf_link *calls_attach(const struct calls_bpf *calls, pid_t pid, int file_fd,
                              uint64_t offset);

/* Lets the probe copy the Python frames of processes that map this file. */
void calls_add_interpreter(const struct calls_bpf *calls, const struct file_key *file,
                           const struct python_walk *walk);
