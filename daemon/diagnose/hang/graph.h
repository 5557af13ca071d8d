/* An observed job's processes and threads, linked, with what the patterns say of each stack. */
#pragma once

#include "diagnose/ranks/judge.h"
#include "diagnose/ranks/place.h"
#include "diagnose/verdict.h"
#include "model/observation.h"

struct job_process;

/* A thread that has not exited. */
struct job_thread {
    struct thread_ref is;
    const struct thread *thread;
    const struct wait *wait;
    const struct evidence *evidence;
    const struct job_process *process;
    const struct job_thread *holder; /* the one thread that has what it wants, if that is known */
    enum wait_kind kind;             /* as in its wait, but a socket pair is a pipe */
    struct stack stack; /* a view, without the calls that its parent made before a fork */
    struct pattern_match matches[ROLE_COUNT];
    bool has_python, has_own_python;
    bool is_known; /* a culprit of an open alarm */
};

/* asyncio's tasks that are at one place. */
struct job_task {
    const struct task_group *group;
    const struct task_evidence *evidence;
    const struct job_thread *loop; /* NULL if no thread runs theirs */
    bool is_request;
    bool is_idle; /* they wait for a client */
    bool awaits_child;
};

struct job_process {
    const struct scanned_process *scanned;
    const struct process *report; /* NULL until it has been read; it then has no threads */
    bool has_logged_request;      /* its logged exception has only ended a request */
    const struct job_process *parent, *first_child, *next_sibling;
    /* Or the first, if that has exited; or the one that runs the program for it, as in Ray Train.
     */
    const struct job_thread *main;
    struct {
        const struct job_thread *items;
        size_t count;
    } threads;
    VEC(struct job_task) tasks; /* as in its report */
    bool is_rank;
    bool is_fellow; /* a rank of this job that has been read, and is no launcher or wrapper */
    struct rank rank;
    struct rank_place place;
};

struct graph {
    const struct observation *seen;
    VEC(struct job_process) processes; /* as the scanned are */
    VEC(struct job_thread) threads;    /* process by process */
    struct releasers *releasers;       /* of each thread, once asked for */
    size_t *edge_count;
};

#define FOREACH_CHILD(child, process)                                                              \
    for (const struct job_process *child = (process)->first_child; child;                          \
         child = child->next_sibling)

void graph_build(struct graph *graph, const struct observation *seen,
                 const struct stack_patterns *patterns);
void graph_clear(struct graph *graph);

/* NULL if there is none. */
const struct job_process *graph_find_process(const struct graph *graph, uint32_t pid);

const struct job_thread *process_find_job_thread(const struct job_process *process, uint32_t tid);

/* Also true of the ancestor itself. */
bool process_descends(const struct job_process *process, const struct job_process *ancestor);

/* The latest child, or thread, whose end could be why this thread waits; or NULL. */
const struct loss *graph_find_loss(const struct graph *graph, const struct job_thread *waiter,
                                   bool is_thread);

/* Whether a thread died of an exception just as this one began to wait on a queue or an event. */
bool graph_has_lost_feeder(const struct graph *graph, const struct job_thread *waiter);

/* Of the group that it is late for or waits in, or else the shortest of all its groups; 0 if none
 * is known. */
uint64_t process_timeout(const struct job_process *process);

/* The waiter's rank and its fellows. The caller frees the list. */
struct ranks graph_ranks(const struct graph *graph, const struct job_thread *waiter);

static inline bool thread_has_role(const struct job_thread *thread, enum stack_role role)
{
    return thread->matches[role].pattern != NULL;
}

static inline bool thread_is_main(const struct job_thread *thread)
{
    return thread == thread->process->main;
}

static inline size_t graph_index(const struct graph *graph, const struct job_thread *thread)
{
    return thread - graph->threads.items;
}
