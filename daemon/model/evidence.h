/* What only an examination finds out about a thread. It decides whether a job is stuck, and is
 * not stored with the incident. */
#pragma once

#include "model/schema.h"

enum channel_kind {
    CHANNEL_OTHER,
    CHANNEL_PIPE, /* or a socket pair */
    CHANNEL_CLIENT,
    CHANNEL_ACCEPTED,
    CHANNEL_SOURCE,  /* a listener, a terminal, datagrams, inotify: nothing need ever come */
    CHANNEL_WAKE_UP, /* an eventfd */
    CHANNEL_CHILD,   /* a pidfd, or the master of a child's terminal */
};

struct id {
    uint64_t id;
};

typedef VEC(struct id) id_list;

/* A descriptor that a thread waits on. */
struct channel {
    uint32_t fd;
    bool writes;
    enum channel_kind kind;
    char *name;            /* "pipe:[12]", "10.0.0.5:443" */
    bool has_sent;         /* or may have */
    bool has_only_greeted; /* it has sent no more than ZeroMQ does as it connects */
    id_list peers;         /* the processes at the other end, or that have yet to accept it */
    /* Of a connection that was accepted over TCP. */
    uint64_t silent_ms;
    bool is_unanswered; /* the client was the last to send */
};

/* How far one Python frame of a running thread has come. */
struct level {
    uint64_t function; /* a digest */
    uint32_t line;
    uint64_t position; /* of its `for` loops, the outermost first */
    uint64_t count;    /* the sum of its whole numbers */
};

#define MAX_LEVELS 32

struct evidence {
    VEC(struct channel) channels;

    /* Of a Python thread that waits on an object. */
    char *object;          /* "Queue.get", "lock" */
    uint64_t object_count; /* changes as the object or a loop moves on, as with each task_done() */
    bool is_holder_inferred; /* from a `with`, so any thread could release the lock */
    id_list releasers; /* threads whose running code names it, and the call that would end this */
    id_list sharers;   /* other threads that could reach it */

    bool may_share_anything; /* not all that this thread could reach was searched */
    bool was_not_searched;   /* none of it was: the process has too many threads */
    /* It waits on an Event that has no name, or only sleeps in a loop with no way out. */
    bool is_parked;
    uint64_t allowed_ms; /* the timeout of a wait for a child, which Python makes of short sleeps */
    bool opens_to_read;  /* a file, which can only take long for a named pipe */

    /* Semaphores that processes share, by inode. */
    uint64_t awaited_semaphore;
    id_list held_semaphores;

    VEC(struct level) levels; /* outermost first */
    uint64_t return_slot;     /* where the call that the program made has its return address */

    /* The daemon adds the rest. */
    uint64_t progress_age_ms; /* since anything came of it */
    uint64_t asleep_ms;       /* since it last ran */
    uint64_t busy_age_ms;     /* since it did more than a heartbeat would */
    uint64_t traffic_age_ms;  /* since its sockets or its object moved; NEVER_MS if not seen to */
    uint64_t function_ms;     /* how long looks have found it spinning with nothing moving on */
    uint64_t call_ms;         /* how long they have found it in one call that has not returned */
    uint64_t usual_step_ms;   /* between two signs of progress; 0 until there have been many */
    bool has_tripwire;
    bool has_new_socket; /* in place of that of the look before */
    bool is_retrying;    /* each time it wakes, it does more than look at a flag */
};

enum task_state {
    TASK_IS_READY,
    TASK_SLEEPS,
    TASK_JOINS,          /* other tasks, and nothing else */
    TASK_AWAITS_OBJECT,  /* a lock, a queue, an event, or a future that it keeps in a variable */
    TASK_AWAITS_OUTSIDE, /* a future that a library has given it, as for a socket or a thread */
    TASK_AWAITS_CLIENT,  /* it reads the connection that it was started for */
    TASK_IS_PARKED,      /* nothing else refers to what it awaits */
};

/* Of a group of asyncio tasks, by its first. Other groups are given by their index. */
struct task_evidence {
    uint32_t tid; /* that runs its loop; 0 if none does */
    enum task_state state;
    char *object;        /* "Event.wait" */
    bool is_main;        /* the loop runs until it is complete */
    bool is_called_back; /* by a server or a runtime that leaves no frame */
    bool is_timed;
    uint64_t sleep_ms; /* that it has asked for */
    id_list children;  /* that it joins, or has in an open task group */
    id_list releasers; /* hold the lock, or name the object and the call to end this */
    id_list sharers;   /* only functions that they call name those */
    id_list threads;   /* that do either, by tid */
};

#define NEVER_MS UINT32_MAX

extern const struct schema evidence_schema, task_evidence_schema, id_schema;

bool id_list_has(const id_list *list, uint64_t id);
/* Unless it is there already. */
void id_list_add(id_list *list, uint64_t id);
