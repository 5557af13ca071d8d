/* The probes on what prints an exception. They are attached for one process at a time. */
#pragma once

#include "model/survey.h"
#include "probe/file_links.h"

struct exceptions_bpf;

int exceptions_open(const struct probe_setup *setup, struct exceptions_bpf **opened);
void exceptions_close(struct exceptions_bpf *opened);

int exceptions_attach(const struct exceptions_bpf *exceptions, uint32_t pid, int file_fd,
                      const struct exception_walk *walk, struct file_links *links);

/* Call it once those probes are detached. */
void exceptions_forget(const struct exceptions_bpf *exceptions, uint32_t pid,
                       const struct exception_walk *walk);

/* Its tid is 0 if no thread of the process has died of one. */
struct thread_exception exceptions_of_threads(const struct exceptions_bpf *exceptions,
                                              uint64_t start_ns);
