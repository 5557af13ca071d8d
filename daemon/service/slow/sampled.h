/* Chooses the processes that are sampled all the time, and keeps what their samplers report. */
#pragma once

#include "model/node.h"
#include "service/process/jobs.h"
#include "service/slow/feed.h"
#include "service/slow/history.h"

struct sampled_process {
    struct sampled *owner;
    struct process_sample sample;
    uint64_t job_key;
    bool is_worker; /* of its job, and not only sampled because it grows */
    struct history history;
    time_spent_list waits; /* lines that native frames have shown to wait */
    struct feed *feed;     /* NULL while it rests */
    uint32_t tid;
    uint32_t wanted_in; /* the latest scan that chose it */
    uint64_t stopped_at, rest, ended_at;
    char *slowness; /* what a note says of it, while that holds */
};

struct sampled *sampled_new(const struct parts *parts);
void sampled_free(struct sampled *sampled);

/* Call after each scan. */
void sampled_tick(struct sampled *sampled, uint64_t now);

/* Call as a process leaves the table. Its history is kept for the report of its end. */
void sampled_mark_exit(struct sampled *sampled, const struct watched_process *watched);

/* NULL if there is none. */
struct sampled_process *sampled_find(const struct sampled *sampled,
                                     const struct watched_process *process);

/* Adds its line, its waits and its latest step. */
void sampled_complete_row(const struct sampled *sampled, const struct watched_process *watched,
                          struct node_row *row);

/* Of the samplers that are running. */
uint64_t sampled_cpu_time(const struct sampled *sampled);

uint64_t sampled_slice_length(const struct config *config);
