/* Keeps the file that node_exporter's textfile collector reads. */
#pragma once

#include "config/config.h"
#include "format/metrics.h"
#include "journal/sink.h"
#include "service/publish/hook.h"
#include "sys/blocking_calls.h"

struct daemon_vitals {
    standing_hang_list hangs;
    uint64_t slow_jobs, lost_records;
    uint64_t cpu_us, scanned_at_us;
};

struct metrics_file *metrics_file_new(const struct config *config,
                                      struct blocking_calls *blocking_calls, struct sink *sink,
                                      struct hook *const hooks[HOOK_KINDS]);

/* Only once the blocking calls are closed. */
void metrics_file_free(struct metrics_file *file);

void metrics_file_count(struct metrics_file *file, const struct incident *incident);

/* Starts a write, if something has changed or one is due. */
void metrics_file_tick(struct metrics_file *file, const struct daemon_vitals *vitals, uint64_t now);
