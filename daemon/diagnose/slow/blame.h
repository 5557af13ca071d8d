/* Which call has the time: in one profile, or in the difference between two. */
#pragma once

#include "model/timeline.h"

struct place_share {
    const char *path; /* borrowed */
    enum time_use use;
    double share; /* may be negative */
};

typedef VEC(struct place_share) share_list;

/* Adds each place's share of the slice, times `weight`. */
void blame_add(share_list *shares, const struct slice *slice, double weight);

/* The one with the largest sum. `skips_waits` leaves out those for the GPU and for other ranks. */
enum time_use blame_use(const share_list *shares, bool skips_waits);

/* The path to the innermost call that has most of that use's sum, or NULL. */
char *blame_path(share_list *shares, enum time_use use);

/* The same for a slice by itself. */
char *blame_slice(const struct slice *slice, enum time_use use);

/* The same, for the use that has most of the slice. */
char *blame_slice_mostly(const struct slice *slice);

/* Whether nearly all of it is at one line of the standard library, such as a wait for a child. */
bool slice_is_idle(const struct slice *slice);

/* Each takes NULL, and then gives NULL. "step (train.py:4)" of the innermost frame of the job's
 * own, or else of the innermost. */
char *path_own_line(const char *path);
/* "main (train.py:9) > step (train.py:4) > all_reduce (torch/...)" */
char *path_look(const char *path);
