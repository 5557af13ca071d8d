/* What the rules make of a chain. A rule only explains: it is not asked whether the job is stuck,
 * and writes no incident. */
#pragma once

#include "diagnose/hang/chain.h"
#include "diagnose/hang/deadlock.h"
#include "diagnose/hang/roles.h"

/* How much a finding explains. The deepest of the weightiest is chosen. */
enum weight {
    WEIGHT_NONE,
    WEIGHT_SYMPTOM, /* what the end of the chain waits for */
    WEIGHT_WORKERS, /* what the workers of a cluster do meanwhile */
    WEIGHT_PEERS,   /* whom the ranks wait for */
    WEIGHT_PLACE,   /* it waits where no thread should */
    WEIGHT_HISTORY, /* a fork or a death before it */
    WEIGHT_RUNTIME, /* the same, or a lock, inside a runtime that is known */
    WEIGHT_CYCLE,
    WEIGHT_FAULT, /* outside the job's logic */
};

struct finding {
    enum weight weight;
    const char *cause;
    const char *cause_as_note; /* if that differs */
    char *why, *next;
    thread_list culprits;              /* the first is the one to blame */
    char *look, *others, *fingerprint; /* NULL for the usual */
    bool is_of_tasks;                  /* its culprit is only their loop, which may well move */
};

struct question {
    const struct graph *graph;
    const struct chain *chain;
    const struct link *link; /* a sure one */
    bool is_proved;
};

/* The weight is WEIGHT_NONE if it has nothing to say. */
typedef struct finding (*hang_rule)(const struct question *question);

struct finding find_cycle(const struct question *question);
struct finding find_dead_owner(const struct question *question);
struct finding find_fault(const struct question *question);
struct finding find_openmp_barrier(const struct question *question);
struct finding find_lost_worker(const struct question *question);
struct finding find_fork_victim(const struct question *question);
struct finding find_stall_after_fault(const struct question *question);
struct finding find_bad_place(const struct question *question);
struct finding find_blocked_loop(const struct question *question);
struct finding find_blocked_gil_holder(const struct question *question);
struct finding find_stuck_ranks(const struct question *question);
struct finding find_cluster_wait(const struct question *question);
struct finding find_symptom(const struct question *question);

/* The best that any rule finds at any sure link. There always is one. */
struct finding finding_of_chain(const struct graph *graph, const struct chain *chain);

/* Takes `why`, and blames the thread, which may be NULL. */
struct finding finding_new(enum weight weight, const char *cause, const struct job_thread *thread,
                           char *why, const char *next);
void finding_blame(struct finding *finding, const struct job_thread *thread);
/* Blames the thread, and after it the holders that it waits for. */
void finding_blame_holders(struct finding *finding, const struct job_thread *thread);
void finding_clear(struct finding *finding);

/* "a mutex", "mutex cache_lock", "the GIL". */
char *lock_label(const struct job_thread *waiter);

/* "the main thread", "thread 12 (uploader)", or with another process in view "pid 12 (ffmpeg)". */
void tell_who(struct text *text, const struct job_thread *thread, bool names_process);

/* " waits in recv on a socket to 10.0.0.5:443". */
void tell_doing(struct text *text, const struct link *link);

/* "logged a KeyError at step (train.py:12) 3s ago". */
void tell_logged(struct text *text, const struct thread_exception *exception);

/* "its worker 12 was killed by SIGKILL 3s ago". */
void tell_loss(struct text *text, const struct loss *loss);
