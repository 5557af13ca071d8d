/* The edges of the wait graph. A releaser is a thread that could end another's wait: the owner of
 * a mutex, the writer of a pipe, or a rank that has not come to a collective. */
#pragma once

#include "diagnose/hang/graph.h"

/* How sure it is that a wait depends on a releaser. Weakest first. */
enum strength {
    LINK_UNLIKELY, /* a thread of the same process that cannot reach the queue */
    LINK_POSSIBLE, /* one that can. It may be a heartbeat, so only real work counts. */
    LINK_LIKELY,   /* whatever it gets done counts, but its rest excuses nothing */
    LINK_SURE,     /* the owner of the mutex */
    STRENGTH_COUNT,
};

/* Until when a thread waits, if none of its releasers acts. The later ones are less alarming, so a
 * poll on several descriptors takes the last that applies. */
enum until {
    UNTIL_RELEASED, /* for ever: a mutex */
    UNTIL_ANSWERED, /* by something that mlmon cannot see into: another host, the GPU */
    UNTIL_UNKNOWN,
    UNTIL_FOUND,    /* it keeps waking to look for something, such as a file */
    UNTIL_COMPUTED, /* it does not wait at all, but spins */
    UNTIL_TIMER,    /* one sleep */
    UNTIL_NEEDED,   /* by a client or a person, who need never come */
    UNTIL_SIGNAL,   /* it is parked, which is fine unless someone waits for its answer */
};

struct releaser {
    const struct job_process *process;
    const struct job_thread *thread; /* NULL if the process has not been read */
    enum strength strength;
    bool must_be_read; /* its main thread may be only a heartbeat beside the workers */
};

struct releasers {
    enum until until;
    VEC(struct releaser) list;
    bool is_complete;     /* nothing that is not in the list could end the wait */
    const char *evidence; /* how they were chosen: "the lock's owner" */
};

/* It has called its own server from within the one event loop that could answer. */
bool thread_calls_own_loop(const struct job_thread *thread);

/* Belongs to the graph. */
const struct releasers *releasers_of(const struct graph *graph, const struct job_thread *waiter);
