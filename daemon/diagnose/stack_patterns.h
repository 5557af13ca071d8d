/* What is known of libraries: the table in builtin.rules, and what operators add to it. */
#pragma once

#include "base/cleanup.h"
#include "model/process.h"

enum stack_role {
    ROLE_IDLE,       /* waits here for work, or for a reason of its own */
    ROLE_POOL,       /* the same, and does nothing but compute when it is woken */
    ROLE_NEVER_IDLE, /* no healthy thread stays blocked here */
    ROLE_SHUTDOWN,   /* the same, at the end of a script */
    ROLE_SUSPICIOUS, /* worth a note */
    ROLE_RESULT,     /* waits for a worker's answer */
    ROLE_COLLECTIVE, /* waits for other ranks */
    ROLE_RANK,       /* shows that the process is a rank */
    ROLE_WAITING,    /* waits for another thread, which must be found */
    ROLE_WORKER,     /* takes tasks from a pool's queue, and runs them */
    ROLE_SERVICE,    /* serves requests */
    ROLE_GPU,        /* waits for the GPU */
    ROLE_DEVICE,     /* the same if its process has one open, and else for threads that compute */
    ROLE_BACKWARD,   /* runs a part of the main thread's call, or waits for those that do */
    ROLE_RENDEZVOUS, /* waits for all ranks to start */
    ROLE_HELPER,     /* looks after a library or shows progress, and makes none */
    ROLE_TASK,       /* its result comes only from a worker of its own library's pool */
    ROLE_MESSAGE,    /* its result can come from any process */
    ROLE_EXECUTOR,   /* a worker that answers only through a future of its own process */
    ROLE_CHILD,      /* polls for a child's end */
    ROLE_FORK,       /* the frames from here outwards are those of the parent that forked it */
    ROLE_EVENT_LOOP, /* runs one */
    ROLE_DEBUGGER,   /* waits for a person */
    ROLE_LOCK,       /* only passes a call on to a lock, which is its caller's */
    ROLE_REQUEST,    /* a thread or a task that handles one */
    ROLE_INPUT,      /* polls for its next command, which is no work */
    ROLE_PROGRAM,    /* runs the job's code for a main thread that only answers calls */
    ROLE_CLUSTER,    /* its result comes from a worker that a cluster's scheduler has to find */
    ROLE_LOADER,     /* waits for the next batch, or makes it */
    ROLE_COUNT,
};

struct stack_pattern {
    char *name; /* the cause, if the rule gives one */
    enum stack_role role;
    bool has_role;
    string_list in, under;
    char *why, *next;
    int line;
};

struct stack_patterns {
    VEC(struct stack_pattern) list; /* the latest file's come first */
};

struct pattern_match {
    const struct stack_pattern *pattern; /* NULL if none of this role matches */
    const struct frame *frame;
};

/* The first pattern of each role that matches. An idle, waiting or pool pattern that comes before
 * one for an alarm or a note overrules it. */
void stack_patterns_match(const struct stack_patterns *patterns, const struct stack *stack,
                          struct pattern_match matches[ROLE_COUNT]);

#define MATCHES_REMEMBERED 32

/* A job's workers and ranks have the same few stacks, and matching is most of a verdict's cost. */
struct stack_matcher {
    const struct stack_patterns *patterns;
    struct matched_stack {
        struct stack stack; /* borrowed */
        struct pattern_match matches[ROLE_COUNT];
    } latest[MATCHES_REMEMBERED];
    size_t count;
};

/* As stack_patterns_match(), for one of the process's stacks, which must outlive the matcher.
 * Returns a view without the calls that its parent had made before a fork, which match nothing. */
struct stack stack_matcher_match(struct stack_matcher *matcher, const struct process *process,
                                 const struct stack *stack,
                                 struct pattern_match matches[ROLE_COUNT]);
