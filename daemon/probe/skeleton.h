/* What the loaders of all BPF programs share. */
#pragma once

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>

#include "base/text.h"
#include "record.h"

struct probe_setup {
    struct scope scope;
    int events_fd, lost_records_fd; /* -1 for a program that sends no events */
    int code_places_fd;             /* -1 gives each program a map of its own */
};

/* Checks what every program needs, and finds our PID namespace. Logs what is missing. */
int probe_setup_init(struct probe_setup *setup, uint32_t ancestor);

/* Gives an opened object the shared maps. */
int probe_prepare(struct bpf_object *object, const struct probe_setup *setup);

#define SKELETON_LOAD(opened, setup)                                                               \
    ((opened)->rodata->scope = (setup)->scope,                                                     \
     probe_prepare((opened)->obj, setup) ?: bpf_object__load_skeleton((opened)->skeleton))

/* Runs an attached iterator to its end, and appends its output. */
int probe_iterate(int link_fd, struct text *output);

/* The same for a task iterator's program and one process. Fails with EOPNOTSUPP before Linux 6.1.
 */
int probe_iterate_process(int program_fd, uint32_t pid, struct text *output);
