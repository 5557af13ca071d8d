/* The open alarms, as they are kept in memory and in a file, so that a restart does not raise them
 * again. */
#pragma once

#include "model/incident.h"

/* A thread whose moving ends the hang. */
struct waiter {
    uint32_t pid, tid;
    uint64_t start_ns; /* of its process */
    uint64_t place;
};

struct open_hang {
    struct incident incident; /* with its subject alone, and no threads or stacks */
    uint64_t job_key, subject_start_ns;
    VEC(struct waiter) waiters;
    uint64_t began_at, raised_at;
    char *own_line;  /* of the job's code */
    bool has_lasted; /* the hook for that has had it */

    /* These are not in the file. */
    uint64_t still_at, moved_at;
    uint32_t scans_elsewhere;
};

struct hang_store {
    VEC(struct open_hang) hangs;
};

void hang_store_remove(struct hang_store *store, size_t index);
void hang_store_clear(struct hang_store *store);

/* The file is on a tmpfs, so these do not block. With no path they do nothing. */
void hang_store_load(struct hang_store *store, const char *path);
void hang_store_save(const struct hang_store *store, const char *path);
