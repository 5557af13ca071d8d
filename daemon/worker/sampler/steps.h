/* Times the rounds of a thread's loops, by the iterators and the counters in its Python frames. */
#pragma once

#include "model/timeline.h"
#include "worker/stack/python/frames.h"

struct steps *steps_new(void);
void steps_free(struct steps *steps);

/* Adds the rounds that have ended since the last call to the slice. */
void steps_read(struct steps *steps, struct heap heap, const struct python_frames *frames,
                uint64_t now, struct slice *slice);
