/* The bounded past of one sampled process. Its latest slices are equally long, and older ones are
 * merged, so that they still reach back to its start. */
#pragma once

#include "model/timeline.h"

struct history {
    struct timeline timeline;
    struct slice open; /* the one that is being filled */
    size_t fresh;      /* how many of the latest slices follow each other with no gap */
    uint64_t stepped_at;
};

/* The open slice is closed once it is `length` long. */
void history_add(struct history *history, const struct slice *report, uint64_t length);

/* Its sampler has stopped. */
void history_break(struct history *history);

/* Whether its latest `count` slices all show one place, and no loop that goes on. */
bool history_is_idle(const struct history *history, size_t count);

/* A view of the timeline with the open slice at its end. Free only its list of slices. */
struct timeline history_whole(const struct history *history);

/* Native frames have shown that these lines wait for the GPU or for other ranks. */
void slice_mark_waits(struct slice *slice, const time_spent_list *waits);
void history_mark_waits(struct history *history, const time_spent_list *waits);

void history_clear(struct history *history);
