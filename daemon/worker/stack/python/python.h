/* CPython's frames, threads and GIL, read from a snapshot. No value of the program is reported
 * from here, unless the snapshot wants its locals. */
#pragma once

#include "model/process.h"
#include "model/survey.h"
#include "worker/stack/native.h"

struct python;

/* Spares the opening of files that cannot hold an interpreter. */
void python_drop_other_modules(struct snapshot *snapshot);

/* NULL if the process has no interpreter that can be read; if it has one, a remark says why. */
struct python *python_open(struct snapshot *snapshot, struct native *native);
void python_close(struct python *python);
DEFINE_POINTER_CLEANUP(struct python *, python_close)

/* Puts the thread's Python frames where their eval frames stand in its symbolized stack, and marks
 * the plumbing. */
void python_merge(struct python *python, const struct thread_snapshot *thread, struct stack *stack);

/* The name that the threading module has for it, or NULL. */
char *python_thread_name(struct python *python, const struct thread_snapshot *thread);

struct python_gil_use {
    bool holds, wants;
    uint32_t holder_tid; /* for one that wants it; 0 if nobody known holds it */
};

struct python_gil_use python_gil_use(struct python *python, const struct thread_snapshot *thread,
                                     const struct stack *stack);

/* For each thread that waits on a lock, a queue, an event, a future or another thread: what that
 * is, and who could end the wait. The process has the snapshot's threads, in their order. */
void python_find_releasers(struct python *python, struct process *process);

/* Adds the asyncio tasks, if one of the process's stacks is in an event loop. */
void python_read_tasks(struct python *python, struct process *process);

/* The type of the latest exception that the interpreter printed as uncaught, or NULL. */
char *python_last_exception(const struct python *python);

/* "3.12.1", with a "t" if it is free-threaded. */
const char *python_version(const struct python *python);

/* Returns -ENOENT if the file is no interpreter, and -EOPNOTSUPP for one of an unknown version. */
int python_survey(int fd, struct survey *survey);
