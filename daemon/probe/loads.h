/* The probes on dlopen. They are attached for one process and one file at a time. */
#pragma once

#include "model/survey.h"
#include "probe/file_links.h"

struct loads_bpf;

int loads_open(const struct probe_setup *setup, struct loads_bpf **opened);
void loads_close(struct loads_bpf *opened);

int loads_attach(const struct loads_bpf *loads, uint32_t pid, int file_fd,
                 const struct loader_offsets *offsets, struct file_links *links);
