/* The threads of a sampled process, read through descriptors that were opened once. No thread is
 * ever stopped. */
#pragma once

#include "worker/capture/live.h"
#include "worker/capture/running.h"
#include "worker/stack/native.h"

struct sampled_thread {
    struct thread_snapshot *snapshot;
    int call_fd, times_fd;
    struct running_reader running;
    uint64_t cpu_ns, queued_ns, arrivals; /* on a CPU */
    double queued_share;                  /* of its time awake, between the last two readings */
    double queued_samples;                /* the part of one that has yet to be counted */
    bool is_asleep, has_run, is_gone;
};

struct sampled_threads {
    struct live_capture *capture;
    VEC(struct sampled_thread) list; /* the one that does the work, and then the busiest */
    int status_fd;                   /* of the first */
    uint64_t failed_pc, frame_size;  /* of the latest frame whose pointer was searched for */
};

/* While the worker still has its privileges. Takes at most `limit` threads. */
int sampled_threads_open(struct sampled_threads *threads, struct live_capture *capture,
                         uint32_t first_tid, size_t limit, bool wants_native);
void sampled_threads_keep_first(struct sampled_threads *threads);
void sampled_threads_clear(struct sampled_threads *threads);

struct memory_use {
    uint64_t resident_bytes;
    uint64_t faults; /* of the first thread */
    bool is_stopped;
};

/* False once the process has ended or called exec. */
bool sampled_threads_read_memory(const struct sampled_threads *threads, struct memory_use *use);

/* Reads its times, and returns whether it has slept ever since its state was last read. */
bool sampled_thread_is_unchanged(struct sampled_thread *thread);

/* Whether it runs, or else which call it waits in. */
void sampled_thread_read_state(struct sampled_thread *thread);

/* Whether this sample of a thread that is awake counts as one in which it waited for a CPU. */
bool sampled_thread_is_queued(struct sampled_thread *thread);

/* Copies its registers and its stack into the snapshot. False if it did not keep still, or was not
 * on a CPU in time. */
bool sampled_thread_copy_stack(struct sampled_threads *threads, struct sampled_thread *thread);

/* Call after that. */
void sampled_thread_unwind(struct sampled_threads *threads, const struct sampled_thread *thread,
                           struct native *native, struct stack *stack);
