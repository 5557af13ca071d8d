/* What a sampler is asked to do. It is a worker that stays, and reads one process again and again.
 * It answers with timelines, each a line of JSON, and ends early once its output can be read from
 * or is closed. */
#pragma once

#include "base/clock.h"
#include "base/text.h"
#include "diagnose/stack_patterns.h"
#include "model/records.h"

#define SLICES_OF_A_PROFILE 8
#define MAX_RATE 1000
#define LONGEST_PROFILE (10 * MINUTE)
#define MAX_PROFILED 48 /* processes; the service takes so many requests at once */

struct sampling {
    uint64_t interval_us, duration_us;
    /* It then reads only the Python frames of one thread, and answers again and again. */
    bool is_endless;
    bool wants_native, wants_stacks;
    uint32_t tid; /* that does the process's work; 0 for the main thread */
    struct stack_patterns rules;
};

/* Appends it to the worker's input, after any records. */
void sampling_write(const struct sampling *sampling, struct text *input);

/* Leaves only the records in `input`. */
int sampling_read(struct cursor *input, struct sampling *sampling);
void sampling_clear(struct sampling *sampling);
