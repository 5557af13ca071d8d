/* Samples that have yet to be named. Native frames are named many at a time, since that reads
 * whole symbol tables. */
#pragma once

#include "diagnose/slow/sampling.h"
#include "worker/sampler/paths.h"
#include "worker/stack/python/frames.h"

struct sample {
    size_t thread;      /* an index; 0 is the one that does the process's work */
    struct stack stack; /* unwound, and empty without native frames */
    struct python_frames frames;
    struct python_frames holder; /* of the GIL, if the thread waits for that */
    enum time_use use;           /* as far as it is known without the frames */
    uint64_t key;
    uint32_t counts[SLICES_OF_A_PROFILE];
    uint64_t grown_bytes;
};

struct samples {
    struct python *python; /* may be NULL */
    struct native *native;
    struct path_maker paths;
    string_list thread_names; /* by index; empty unless whole stacks are wanted */
    VEC(struct sample) list;
};

/* Takes what the sample owns. Returns its index, or that of an equal one. */
size_t samples_add(struct samples *samples, struct sample *sample);

/* Moves them all into the timeline, which has a slice for each count that is used. */
void samples_name(struct samples *samples, struct timeline *timeline);

void samples_clear(struct samples *samples);
