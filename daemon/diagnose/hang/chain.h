/* A chain is all that one thread's wait depends on: its releasers, theirs, and so on. A trainer
 * waits for a loader worker, which wants a lock, whose owner reads a socket. */
#pragma once

#include "diagnose/hang/releasers.h"

/* The most harmless link decides, and these are in that order. */
enum chain_kind {
    CHAIN_COMPLETE, /* every releaser is known, and they all wait for each other or for nothing */
    CHAIN_OPEN,     /* something that mlmon cannot see into could end a wait */
    CHAIN_UNCLEAR,  /* it ends in a loop, a long computation, or something that was not read */
    CHAIN_AT_REST,  /* it ends in a listener or in one sleep */
};

struct link {
    const struct job_thread *thread;
    const struct link *from; /* NULL for the first */
    enum strength strength;  /* the weakest on the way here */
    enum until until;
    uint32_t depth;
    uint64_t age_ms; /* since it last did what counts at that strength */
    bool is_asked;   /* it is the first, and a request waits for it */
    bool is_nearby;  /* no wait leads to it: it computes in the surroundings */
};

struct chain {
    struct {
        struct link *items;
        size_t count;
    } links; /* surest first, and then nearest */
    enum chain_kind kind;
    uint64_t age_ms; /* since the latest progress on it, or around it unless it is complete */
    struct thread_id mover; /* that made it */
    uint64_t watched_ms;    /* for how long the ranks that spin have been known not to return */
    const struct link *end; /* the one to read */
    const struct job_thread *timed; /* holds it all up, and is within its first timeout; or NULL */
    id_list unread;                 /* processes that it leads into */
    bool was_missed;                /* a thread on it was caught between two waits */
};

/* Why a chain is followed from a thread. */
enum standing {
    IN_BACKGROUND,
    IN_FOREGROUND,
    IS_ASKED, /* it is a server's engine, and owes an answer */
};

/* The surroundings are the job, its descendants, and the jobs that they are connected to. They say
 * nothing of a thread in the background, beside which the job may well work on. */
void chain_follow(const struct graph *graph, const struct job_thread *first, enum standing standing,
                  struct chain *chain);
void chain_clear(struct chain *chain);

/* Of a spinner. A call that waits must return, and so must a native program's own. Any other loop
 * may make any number of calls, and must itself move on. */
bool link_depends_on_return(const struct link *link);

/* A rank has logged an error as its peers began to wait for it, and has gone back to waiting. */
bool link_has_dropped_step(const struct link *link);

/* Whether it is settled, whatever the unread processes are doing. */
bool chain_is_fine(const struct graph *graph, const struct chain *chain);
