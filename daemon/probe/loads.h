/* The probes on dlopen. Each C library's files need their own. */
#pragma once

#include "model/survey.h"
#include "probe/skeleton.h"

struct loads_bpf;

struct loader_links {
    struct bpf_link *links[3];
};

int loads_open(const struct probe_setup *setup, struct loads_bpf **loads);
void loads_close(struct loads_bpf *loads);

/* These two wait for every process that maps the file: keep them off the event loop. */
int loads_attach(const struct loads_bpf *loads, int file_fd, const struct loader_offsets *offsets,
                 struct loader_links *links);
void loads_detach(struct loader_links *links);

/* The descriptor that keeps one of the probes attached, or -1. */
int loads_link_fd(const struct loader_links *links, size_t index);
