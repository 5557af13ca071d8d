/* Gives each job the probes on dlopen and on exceptions, and takes them away again. No other
 * process gets any. */
#pragma once

#include "service/files/pinned_files.h"

struct job_probes_needs {
    const struct config *config;
    struct table *table;
    struct probes *probes;
    struct blocking_calls *blocking_calls;
    const struct pinned_files *pinned_files;
};

struct job_probes *job_probes_new(const struct job_probes_needs *needs);
void job_probes_free(struct job_probes *probes);

/* Attaches and detaches, so that the process has what it should. */
void job_probes_update(struct job_probes *probes, struct watched_process *process);

/* A debugger has attached to the process. */
void job_probes_make_way(struct job_probes *probes, struct watched_process *process);

/* The process has ended. */
void job_probes_forget(struct job_probes *probes, const struct watched_process *process);

/* When a new process may get its probes: later, if its user keeps starting brief ones. */
uint64_t job_probes_due_at(const struct job_probes *probes, const struct watched_process *process);

/* Call it after each scan. */
void job_probes_tick(struct job_probes *probes);

/* Begins to remove all probes. */
void job_probes_stop(struct job_probes *probes);
bool job_probes_are_busy(const struct job_probes *probes);

/* Hands on the probes that cannot safely be removed now. Call it before the daemon ends. */
void job_probes_leave(const struct job_probes *probes);
