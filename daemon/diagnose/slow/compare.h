/* Compares a rank with its peers, and a job with its own past. */
#pragma once

#include "model/timeline.h"

typedef VEC(const struct timeline *) timeline_refs;

/* Of a timeline's latest `count` slices, or of all if it has fewer. */
struct slice timeline_latest(const struct timeline *timeline, size_t count);

/* Collectives make the ranks' steps equally long, so the late one is the one that waits least. */
struct lateness {
    const struct timeline *rank; /* NULL unless most others make steps, and wait more than it */
    double lost, error;          /* the share of their time that the others wait for it */
};

struct lateness compare_ranks(const timeline_refs *ranks, size_t count);

/* Without native frames, a wait may show only as a line where one rank is more than the others.
 * Returns a digest of that line, or 0. */
uint64_t compare_lines(const timeline_refs *ranks, size_t count);

/* 0 if no loop is seen to go on in the latest slices. */
uint64_t timeline_step_time(const struct timeline *timeline, size_t count);

struct slowdown {
    uint64_t step_us, usual_step_us; /* the second is 0 if it is not known */
    double ratio;
    bool is_sure; /* it is large and steady, and so no evaluation or checkpoint */
};

struct slowdown compare_with_past(const struct timeline *timeline, size_t count);
