/* Runs a sampler for each target, and collects their timelines. */
#pragma once

#include "cli/profile/targets.h"
#include "diagnose/slow/slowness.h"

struct recording_options {
    uint64_t duration;
    uint32_t rate;
    bool wants_native, shows_progress;
};

/* Gives each target a timeline, in their order. Ctrl-C ends it early, with what it has. */
void recording_take(const struct targets *targets, const struct recording_options *options,
                    timeline_list *timelines);

/* Sorts those that have samples into workers and helpers. */
struct sampled_job recording_as_job(const timeline_list *timelines);
