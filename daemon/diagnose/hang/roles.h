/* What a thread is there for, by its stack and its wait. */
#pragma once

#include "diagnose/hang/graph.h"

/* Neither counts a poll for the next command. */
bool thread_is_spinning(const struct job_thread *thread);
uint64_t thread_busy_age(const struct job_thread *thread);

bool thread_is_asleep(const struct job_thread *thread);

/* Its wait has a timeout, which has not run out since its last progress. A collective's does not
 * count: that is a watchdog, which ends the job. */
bool thread_is_in_first_timeout(const struct job_thread *thread);
/* The longest that it can still wait; 0 if that is not known. */
uint64_t thread_time_left(const struct job_thread *thread);

/* A compute pool's thread with nothing to do, the GPU driver's own, or one that only moves a rank's
 * messages. */
bool thread_is_bystander(const struct job_thread *thread);

/* A pool's worker, waiting for its next task. */
bool thread_is_idle_worker(const struct job_thread *thread);

/* The same, or waiting for a message, a client or the next item of a queue. */
bool thread_awaits_input(const struct job_thread *thread);

/* Since its last progress, or since the client that has waited longest last heard from it. */
uint64_t thread_silence(const struct job_thread *thread);

bool thread_has_channel(const struct job_thread *thread, enum channel_kind kind);

/* Runs an event loop, and is in its poll; or is in one of its callbacks. */
bool thread_is_in_poll_of_loop(const struct job_thread *thread);
bool thread_blocks_its_loop(const struct job_thread *thread);

/* Waits for something that need never come, such as a client or a key. */
bool thread_is_listening(const struct job_thread *thread);

/* A threading.Timer that has yet to fire. */
bool thread_is_timer(const struct job_thread *thread);

/* Not a thread that a library keeps in such a call. */
bool thread_is_in_collective(const struct job_thread *thread);

/* In a collective, or waiting for a GPU that has one to finish. */
bool thread_waits_for_ranks(const struct job_thread *thread);

bool thread_is_in_openmp_runtime(const struct job_thread *thread);

/* For one of glibc's locks, or a bare Python one. */
bool thread_wants_lock(const struct job_thread *thread);

/* Waits in the interpreter or a standard module, and not in an extension. */
bool thread_waits_in_python(const struct job_thread *thread);

/* In state D, or on a file system's server. */
bool thread_waits_for_storage(const struct job_thread *thread);
