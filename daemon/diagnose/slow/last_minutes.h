/* What a job was doing before it failed, and how its memory grew. */
#pragma once

#include "model/incident.h"
#include "model/timeline.h"

/* The timeline is that of the incident's subject. Its slices from after `failed_at` are passed over
 * for all but the memory. */
void diagnose_last_minutes(struct incident *incident, const struct timeline *timeline,
                           uint64_t failed_at);
