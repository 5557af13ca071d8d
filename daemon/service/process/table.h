/* The process table: what the daemon knows without asking a worker. */
#pragma once

#include "file_records.h"
#include "life_records.h"
#include "model/incident.h"
#include "service/process/load_history.h"
#include "service/process/motion.h"

/* What a look found out about a thread. It holds for as long as the thread stays in that place. */
struct thread_finding {
    uint32_t tid;
    uint64_t place;
    char *why;
};

/* Digests of a process's sockets. */
struct clients {
    uint64_t listeners;
    uint64_t silent; /* the connections that it has accepted, and on which nothing passes */
};

/* What service/hang/ keeps about a process. Nothing else writes to it. */
struct look_results {
    uint64_t glanced_locks, glanced_waits; /* digests of its waits at the last glance */
    struct thread_finding note, lock_waiter;
    char *noted_line;      /* of the job's own code, at that note */
    uint32_t failed_looks; /* in a row */
    uint32_t hang_count;   /* reported so far */
    uint32_t program_tid;  /* the thread that does its work, if that is not the main one */
    struct clients clients;
    uint64_t native_listeners; /* that digest, when a look found that no Python code serves them */
    bool is_server;
};

struct watched_process {
    uint32_t pid;
    uint32_t scan; /* the last one that saw it */
    struct process_sample sample;
    bool is_daemon_or_above; /* among its ancestors */
    bool is_traced, catches_termination;
    uint8_t stop_signal;
    uint64_t first_seen;
    uint64_t cpu_ns;       /* so far in this scan */
    uint32_t cpu_permille; /* between the last two */
    bool is_paused;
    uint64_t paused_at;
    uint64_t resumed_at; /* its threads' clocks were restarted then */
    bool has_crashed, has_announced_abort, has_exited;
    int exit_status;                    /* as from wait() */
    VEC(struct watched_thread) threads; /* by tid */
    struct load_history loads;
    uint32_t threads_left_behind; /* by the fork that made it, if it has not called exec since */
    struct sent_signal latest_signal; /* once it has exited */
    uint64_t printed_bytes, newly_printed_bytes;
    uint64_t resident_bytes, least_resident_bytes;
    uint64_t job_key;  /* 0 if it is in no job */
    uint32_t job_scan; /* the last one at which that was worked out */

    /* From its latest listing of libraries. */
    char *exe;
    bool is_job, has_placement, has_environment;
    bool is_ignored, is_chosen, is_job_by_choice; /* as configured */
    bool has_c_library, has_mpi;
    bool is_translated; /* valgrind or its like runs its code */
    string_list cgroups;
    struct identity placement;
    struct identity environment; /* from a worker, soon after it became a job */
    char *command;               /* likewise */
    struct identity group_rank;  /* from its process group, once a look has read that */
    bool is_launcher;            /* of ranks */
    uint64_t listed_at, listed_code_pages;
    uint64_t list_at; /* when the next is due */

    struct look_results looks;
    uint64_t read_as_peer_at; /* of a rank that had timed out */
};

typedef VEC(struct watched_process *) process_list;

typedef void (*process_handler)(void *context, struct watched_process *process);

struct table {
    VEC(struct watched_process *) processes; /* by pid */
    uint32_t scan;
    uint64_t scanned_at;
    uint64_t loads_seen_since; /* 0 while dlopen is not watched */
    process_handler on_forget; /* called as a process leaves the table */
    void *context;
};

void table_clear(struct table *table);

/* NULL if there is none. */
struct watched_process *table_find(const struct table *table, uint32_t pid);
/* The process that gave an earlier sample, unless it has ended or called exec. */
struct watched_process *table_find_same(const struct table *table,
                                        const struct process_sample *sample);
struct watched_thread *table_find_thread(const struct watched_process *process, uint32_t tid);
struct watched_thread *table_thread_of(const struct table *table, struct thread_id id);

/* The first thread, once the main one has exited. */
struct watched_thread *table_main_thread(const struct watched_process *process);

/* SIGTTIN or SIGTTOU, if that is what has paused it; else 0. */
int table_terminal_stop(const struct watched_process *process);

/* Finds or adds the process, noticing a reused pid and an exec. */
struct watched_process *table_add(struct table *table, const struct process_sample *sample,
                                  uint64_t now);
void table_add_processes(struct table *table, const void *records, size_t size, uint64_t now);
void table_forget(struct table *table, uint32_t pid);

/* Takes the sample records of one scan. Processes that it lacks stay until table_forget_unseen(),
 * so that the records of their last moments can be read first. */
void table_update(struct table *table, const void *records, size_t size, uint64_t now);
void table_forget_unseen(struct table *table);

/* Overwrites in a worker's report all that the daemon knows better, and adds what it lacks. */
void table_report(const struct table *table, const struct watched_process *watched,
                  uint64_t patience, uint64_t now, struct process *process);

/* Takes `why`. */
void table_remember(const struct watched_process *process, struct thread_finding *finding,
                    uint32_t tid, char *why);
