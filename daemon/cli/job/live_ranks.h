/* Which of the ranks and counters in the nodes' answers can be compared with each other. */
#pragma once

#include "cli/job/job_overview.h"

/* Drops the others, with a remark. Logs why it fails. */
bool live_ranks_prepare(struct sightings *sightings, struct job_overview *job);
