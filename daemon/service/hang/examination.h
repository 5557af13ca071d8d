/* What is kept about one job between looks, and the looks in a row that lead to a report. */
#pragma once

#include "service/hang/look.h"
#include "service/hang/schedule.h"

#define NOTES_REMEMBERED 8

/* A note that has been written. The same comes again only once its thread has made progress. */
struct note {
    uint64_t key;
    struct thread_id waiter;
    uint64_t progressed_at;
};

/* Someone who waits for the next look's explanation. They get a look or a refusal. */
struct asker {
    uint32_t pid;
    void (*answer)(const struct asker *asker, const struct look *look, const char *refusal);
    void *context;
};

struct examination {
    const struct parts *parts;
    uint64_t key;                /* the job's, or that of a process that is in none */
    struct process_sample first; /* of the job */
    uint32_t scan;               /* the last one that found it */
    struct schedule schedule;
    struct progress progress;
    uint64_t debt,
        unbilled; /* CPU time: all that it owes, and what its user is yet to be charged */
    struct note notes[NOTES_REMEMBERED];
    uint32_t note_count;
    VEC(struct asker) askers;

    /* The longest stall at the last look, for the job's memory. */
    struct thread_id stalled;
    uint64_t stalled_place, stalled_since;

    /* While it is under way. */
    bool is_under_way, is_looking, is_glance;
    id_list seeds;
    struct look look;
    uint32_t looks, agreeing_looks, looks_missed;
    uint64_t evidence;
    struct incident earlier; /* of the look before */
    thread_id_list waiters;
    bool is_of_tasks;
};

/* Takes the plan's pids. */
void examination_begin(struct examination *examination, struct plan *plan, uint64_t now);

void examination_answer(struct examination *examination, const struct look *look,
                        const char *refusal);

/* Call after each scan. Takes the next look if one is due. */
void examination_tick(struct examination *examination, uint64_t now);

/* None of its workers may be running. */
void examination_clear(struct examination *examination);
