/* A short profile of a job that may be slow. Its native frames show which lines wait for the GPU or
 * for other ranks, and it also reads the workers of a loader that keeps a rank waiting. */
#pragma once

#include "service/slow/sampled.h"

typedef VEC(struct sampled_process *) sampled_list;

struct closer_look {
    VEC(struct reading *) readings; /* empty unless it is under way */
    timeline_list workers, helpers;
    uint64_t began_at;
};

void closer_look_begin(struct closer_look *look, const struct parts *parts, const struct job *job,
                       const sampled_list *workers);

bool closer_look_is_done(const struct closer_look *look, const struct config *config, uint64_t now);

/* Ends it, and tells the workers which of their lines wait. Only the helpers' timelines stay. */
void closer_look_finish(struct closer_look *look, const sampled_list *workers);

void closer_look_clear(struct closer_look *look);
