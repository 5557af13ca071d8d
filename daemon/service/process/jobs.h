/* A job is the processes that succeed or fail together: a launcher with its ranks and their
 * workers, or one program with its children. They are all one user's. */
#pragma once

#include "model/observation.h"
#include "service/process/table.h"

struct lost_worker {
    uint32_t pid;
    uint32_t parent_pid; /* that had it started, if need be by a fork server */
    int status;          /* as from wait() */
    uint64_t time;
};

struct job {
    uint64_t key;
    process_list members; /* the first process, and then by pid; valid only during a scan */

    /* Its memory. */
    VEC(struct lost_worker) losses; /* oldest first */
    struct lost_worker finished;    /* the latest to exit with status 0 */
    VEC(struct past_wait) past_waits;
};

struct jobs {
    VEC(struct job *) list; /* by key */
};

void jobs_clear(struct jobs *jobs);

/* Call after each scan. Sets each process's job_key. The daemon's own ancestors, such as init or a
 * shell, start jobs and are in none. */
void jobs_update(struct jobs *jobs, const struct table *table, uint32_t daemon_pid);

/* NULL if there is none. */
struct job *jobs_find(const struct jobs *jobs, uint64_t key);

/* The key of the job that the process is in, or will be in at the next scan; or 0. */
uint64_t job_key_of(const struct table *table, const struct watched_process *process);

/* Sets the job_key of a process, and of its ancestors, that no scan has found to be in a job. */
void jobs_place_early(const struct table *table, struct watched_process *process);

/* The key that the process has as the first of a job. */
uint64_t job_key_from(const struct watched_process *first);

/* Eight characters that a person can type. */
char *job_id_of(uint64_t key);

/* That of the job's process that started it, perhaps through a shell. Empty if there is none. */
const struct identity *job_starter_environment(const struct table *table,
                                               const struct watched_process *process);

/* As a DataLoader worker has its rank's. */
bool rank_is_inherited(const struct identity *own, const struct identity *starter);

/* sbatch hands 0 to all that the script starts. */
bool rank_is_of_batch_script(const struct identity *own);

/* Not if it only inherited the rank, or launches ranks. */
bool process_is_rank(const struct table *table, const struct watched_process *process);

/* A fork has its parent's descriptors, and makes no use of that GPU. */
bool process_has_own_gpu(const struct table *table, const struct watched_process *process);

/* Why its job matters, apart from ranks: "it has a GPU open". NULL if it gives no reason. */
const char *process_stake(const struct watched_process *process);

/* The nearest main process at or above this one. A main process is one whose end is a loss in
 * itself: a rank, or the first process of a job, a service or a typed command. */
const struct watched_process *main_process_of(const struct table *table,
                                              const struct watched_process *process, uint64_t now);

/* Adds a loss if the process ran its parent's program and failed, and not at that one's wish.
 * `process` is NULL if the table lacks it. */
void jobs_mark_exit(struct jobs *jobs, const struct table *table, const struct exit_record *exit,
                    const struct watched_process *process);

/* Also for a job that no scan has found yet. */
void jobs_add_loss(struct jobs *jobs, uint64_t key, const struct lost_worker *loss);
void job_add_past_wait(struct job *job, struct past_wait wait);
