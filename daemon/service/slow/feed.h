/* A sampler whose timelines come back to the event loop. */
#pragma once

#include "diagnose/slow/sampling.h"
#include "model/timeline.h"
#include "service/process/parts.h"

/* `timeline` is NULL once the sampler has ended, and the feed must then be closed. Otherwise the
 * handler may take what it owns, and must not close the feed. */
typedef void (*feed_handler)(void *context, struct timeline *timeline);

/* NULL if it cannot be started. The rules are those of the configuration. */
struct feed *feed_open(const struct parts *parts, const struct watched_process *process,
                       struct sampling sampling, feed_handler handler, void *context);

/* Takes NULL too. */
void feed_close(struct feed *feed);

/* Hands over the timelines that have come, but does not tell of the end. */
void feed_drain(struct feed *feed);

uint64_t feed_cpu_time(const struct feed *feed);
