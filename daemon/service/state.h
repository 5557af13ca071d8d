/* The parts of the service. Only the files beside this one, which wire them, may see it. */
#pragma once

#include "base/clock.h"
#include "pool/reaper.h"
#include "service/control/control.h"
#include "service/crash/deaths.h"
#include "service/files/listings.h"
#include "service/hang/channel_map.h"
#include "service/hang/examiner.h"
#include "service/hang/open_hangs.h"
#include "service/kernel_log/device_errors.h"
#include "service/process/jobs.h"
#include "service/service.h"
#include "service/slow/slow_jobs.h"
#include "sys/own_cost.h"
#include "sys/timer.h"

struct service {
    struct service_options options;
    struct config config;
    bool is_ready;
    sd_event_source *scan_timer;
    struct text samples;    /* of the latest scan */
    uint64_t scanned_at_us; /* since the epoch */
    uint64_t next_look_at, viewed_at;
    struct own_cost cost;
    uint64_t lost_records, missed_calls;
    struct reaper reaper;

    struct table table;
    struct jobs jobs;
    struct workers *client_workers; /* apart, so that no client can hold up detection */
    struct listings *listings;
    struct device_errors *device_errors;
    struct parts parts;
    struct deaths *deaths;
    struct examiner *examiner;
    struct slow_jobs *slow_jobs;
    profile_list profiles;
    struct control *control;
};
