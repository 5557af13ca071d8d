/* mlmon job --live: runs mlmon on each node of a job, through what the cluster has for that. */
#pragma once

#include "cli/job/job_overview.h"
#include "cli/query.h"

/* Gathers the ranks, and gives the job its uid, silent hosts and remarks. Logs why it fails. */
bool live_ask(const struct query *query, struct job_overview *job, struct sightings *sightings);
