/* The rules for hangs. Each either sets a verdict and its culprits, or changes nothing. */
#pragma once

#include "diagnose/actor.h"

typedef bool (*hang_rule)(const struct scene *scene);

/* Proof: these count for every process. */
bool find_cycle(const struct scene *scene);
bool find_dead_owner(const struct scene *scene);
bool find_disk_wait(const struct scene *scene);

/* Waiting where nothing idles. */
bool find_stuck_handler(const struct scene *scene);
bool find_openmp_barrier(const struct scene *scene);
bool find_stuck_constructor(const struct scene *scene);
bool find_never_idle(const struct scene *scene);
bool find_blocked_gil_holder(const struct scene *scene);

/* Waits that only their history makes suspect. */
bool find_fork_victim(const struct scene *scene);
bool find_lost_worker(const struct scene *scene);
bool find_stall_after_fault(const struct scene *scene);

/* An alarm or a note. */
bool find_stuck_ranks(const struct scene *scene);

/* The rest, as notes. */
bool find_possible_cycle(const struct scene *scene);
bool find_possible_openmp_barrier(const struct scene *scene);
bool find_possible_gil_holder(const struct scene *scene);
bool find_unproved(const struct scene *scene);
