/* From timelines to a profile, and from that to its text. */
#pragma once

#include "cli/profile/recording.h"
#include "model/profile.h"

/* Takes the timelines' stacks. The profile has no process if no worker has samples. */
void summary_make(const struct targets *targets, const struct recording_options *options,
                  timeline_list *timelines, struct profile *profile);

/* Five lines, and a table of the processes. Returns the exit status. */
int summary_print(const struct profile *profile);
