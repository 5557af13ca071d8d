/* Judges each sampled job once in a slice, and notes one that is slow. */
#pragma once

#include "service/slow/sampled.h"

struct slow_jobs *slow_jobs_new(const struct parts *parts);
void slow_jobs_free(struct slow_jobs *jobs);

/* Call after each scan, and after sampled_tick(). */
void slow_jobs_tick(struct slow_jobs *jobs, uint64_t now);

/* Those whose note still holds. */
size_t slow_jobs_count(const struct slow_jobs *jobs);
