/* Alarms that are raised and not over. They keep a hang to one incident, and each gets an entry
 * that closes it. */
#pragma once

#include "service/process/parts.h"
#include "service/publish/publisher.h"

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
    char *own_line;   /* of the job's code */
    bool has_lasted;  /* the hook for that has had it */
    bool is_of_tasks; /* whose loop may move all the while, so only a look can close it */

    /* These are not kept over a restart. */
    uint64_t still_at, moved_at;
    uint32_t scans_elsewhere;
};

struct open_hangs *open_hangs_new(const struct parts *parts);
void open_hangs_free(struct open_hangs *hangs);

/* Takes up those that an earlier daemon left in this file, and keeps it from now on. Call it after
 * the first scan, and before any is reported. */
void open_hangs_keep_in(struct open_hangs *hangs, const char *path);

/* Publishes the incident, and takes what it owns. An alarm stays open until the waiters move. */
void open_hangs_report(struct open_hangs *hangs, struct incident *incident,
                       const thread_id_list *waiters, uint64_t job_key, bool is_of_tasks);

/* NULL if the job has none. */
const struct open_hang *open_hangs_find_of_tasks(const struct open_hangs *hangs, uint64_t job_key);
/* A look has found that it is over. */
void open_hangs_close_of_tasks(struct open_hangs *hangs, uint64_t job_key);

bool open_hangs_cover(const struct open_hangs *hangs, uint64_t job_key);

/* One with a culprit in this process, or NULL. */
const struct open_hang *open_hangs_find(const struct open_hangs *hangs, uint32_t pid);

/* Appends them all, for as long as none is added or closed. */
void open_hangs_list(const struct open_hangs *hangs, uint64_t now, standing_hang_list *list);

/* Appends the culprits of them all. */
void open_hangs_list_culprits(const struct open_hangs *hangs, thread_id_list *culprits);

/* Call after each scan. */
void open_hangs_tick(struct open_hangs *hangs);

/* Then call this, if there is a hook for alarms that have stood for `patience`. Each goes to it
 * once. */
void open_hangs_offer_lasting(struct open_hangs *hangs, uint64_t patience, uint64_t now);

/* Call as a process leaves the table. */
void open_hangs_forget(struct open_hangs *hangs, const struct watched_process *process);
