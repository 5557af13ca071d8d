/* The probes that one process has in one file. The kernel writes them into that process alone, and
 * a forked child inherits the traps but not the programs. */
#pragma once

#include "probe/skeleton.h"

#define PROBES_PER_FILE 3

struct file_links {
    int fds[PROBES_PER_FILE];
    size_t count;
};

struct probe_site {
    const struct bpf_program *program;
    uint64_t offset; /* 0 to leave it out */
};

/* Whether the kernel has uprobe links, as from Linux 6.6. Perf events take their place otherwise,
 * and the whole node can close only one of those in about 40 ms. */
bool file_links_are_quick(void);

/* For an opened object of uprobe programs. */
void file_links_prepare(struct bpf_object *object, bool can_sleep);

/* Defines NAME_open() and NAME_close() for such a skeleton. It is sleepable where that loads. */
#define DEFINE_UPROBE_LOADER(name)                                                                 \
    void name##_close(struct name##_bpf *opened)                                                   \
    {                                                                                              \
        name##_bpf__destroy(opened);                                                               \
    }                                                                                              \
    int name##_open(const struct probe_setup *setup, struct name##_bpf **opened)                   \
    {                                                                                              \
        int result = -EINVAL;                                                                      \
        for (int can_sleep = 1; can_sleep >= 0 && result < 0; can_sleep--) {                       \
            *opened = name##_bpf__open();                                                          \
            if (!*opened)                                                                          \
                return -errno;                                                                     \
            (*opened)->rodata->can_sleep = can_sleep;                                              \
            file_links_prepare((*opened)->obj, can_sleep);                                         \
            result = SKELETON_LOAD(*opened, setup);                                                \
            if (result < 0)                                                                        \
                name##_close(TAKE(*opened));                                                       \
        }                                                                                          \
        return result;                                                                             \
    }

/* These two wait for every process that maps the file: keep them off the event loop. */
int file_links_attach(struct file_links *links, uint32_t pid, int file_fd,
                      const struct probe_site *sites, size_t count);
void file_links_detach(struct file_links *files, size_t count);
