/* A worker's way from a snapshot to the report of its process. */
#pragma once

#include "base/cursor.h"
#include "model/process.h"
#include "model/snapshot.h"

/* Threads, waits and kernel stacks. It opens and parses no file. */
void analyse_without_stacks(struct snapshot *snapshot, struct process *process);

/* Everything. `records` is the worker's input. */
void analyse(struct snapshot *snapshot, struct cursor records, struct process *process);

/* Only the threads that have Python frames, with only those. */
void analyse_python(struct snapshot *snapshot, struct process *process);
