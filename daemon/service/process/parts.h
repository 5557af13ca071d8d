/* The parts of the service that many others use. Each outlives its users. */
#pragma once

#include "config/config.h"
#include "probe/probes.h"
#include "service/process/table.h"

struct parts {
    struct sd_event *loop;
    const struct config *config;
    struct table *table;
    const struct jobs *jobs;
    struct probes *probes;
    struct workers *workers;
    struct blocking_calls *blocking_calls;
    struct snapshot_requests *snapshot_requests;
    struct identities *identities;
    struct gpu_inventory *gpu_inventory;
    struct pinned_files *pinned_files;
    struct channel_map *channel_map;
    struct open_hangs *open_hangs;
    struct aftermaths *aftermaths;
    struct sampled *sampled;
    struct publisher *publisher;
    uint32_t ender_pid;       /* ours, once we end the job ourselves: that needs no report */
    bool watches_one_command; /* for `mlmon run` */
    bool is_stopping;
};
