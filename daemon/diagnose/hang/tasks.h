/* asyncio's tasks in the wait graph. A task waits for other tasks as a thread does for threads, but
 * its loop's thread shows none of that: it polls, or serves others meanwhile. */
#pragma once

#include "diagnose/hang/finding.h"

#define TASK_DIED "task-died"

struct task_link {
    const struct job_task *task;
    const struct job_task *from; /* NULL for the first */
};

/* All that one task's wait depends on within its process. */
struct task_chain {
    VEC(struct task_link) links;    /* nearest first */
    thread_list threads;            /* that could end one of the waits */
    struct task_link dead;          /* a task that would have, and has ended with an exception */
    const struct job_task *outside; /* one that waits for a socket, a thread or another process */
    const struct job_task *parked;  /* one whose answer is owed, and that nothing can wake */
    bool goes_on;                   /* one is ready, sleeps or awaits a child process */
    bool has_unknown; /* nothing that runs now would end one's wait, but a client may */
    bool is_timed;
};

/* With `is_wide`, it follows every task that might act, and not only those that plainly would. */
void task_chain_follow(const struct job_task *first, bool is_wide, struct task_chain *chain);
void task_chain_clear(struct task_chain *chain);

/* One that has ended with an exception, and has not been started again. */
bool process_has_dead_task(const struct job_process *process);

/* The weight is WEIGHT_NONE if there is no such thing. */
struct finding find_task_deadlock(const struct job_process *process);
struct finding find_dead_task(const struct task_chain *chain);
struct finding find_task_cycle(const struct job_task *first);

/* The task of the chain that is in the job's own code, or else furthest from the framework. It has
 * a loop. */
const struct job_task *task_chain_handler(const struct task_chain *chain);

/* The outermost of the job's own, or else the one that it started in. May be NULL. */
const char *task_function(const struct job_task *task);

/* "generate (server.py:12)" */
char *task_place(const struct job_task *task);

/* " waits in Event.wait" */
void tell_task_doing(struct text *text, const struct job_task *task);

/* Takes `why`. It blames the task's loop, and `Look` has the places of these tasks. The second may
 * be NULL. */
struct finding finding_of_tasks(enum weight weight, const char *cause, const struct job_task *task,
                                const struct job_task *other, char *why, const char *next);
