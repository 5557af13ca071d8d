#include "service/scans.h"

#include <malloc.h>

#include "base/alloc.h"
#include "base/log.h"
#include "diagnose/hang/thresholds.h"
#include "service/crash/load_notes.h"
#include "service/hang/schedule.h"

#define SHORTEST_INTERVAL (250 * MILLISECOND)
#define ALERT_INTERVAL (2 * SECOND)
/* A lock cycle is seen within this, and proved within two alert intervals more. */
#define CALM_INTERVAL (4 * SECOND)
#define VIEWER_PATIENCE (10 * SECOND)
#define SCANS_PER_TRIM 4
#define REST_PER_LOOK_TIME 10

void scans_log_lost_records(struct service *service)
{
    const uint64_t lost = probes_lost_records(service->parts.probes);
    if (lost > service->lost_records)
        log_warning("the event ring was full: %llu records were lost, and incidents with them",
                    (unsigned long long)(lost - service->lost_records));
    service->lost_records = lost;
    const uint64_t missed = system_calls_missed(service->parts.probes->system_calls);
    /* On a kernel that preempts, a few are routine, so the count must have doubled. */
    if (missed > 2 * service->missed_calls) {
        log_info("the kernel has passed over %llu system calls while it had preempted a probe: "
                 "a line of stderr or a failed exit may have gone unseen",
                 (unsigned long long)missed);
        service->missed_calls = missed;
    }
}

void scans_find_new_processes(void *context)
{
    struct service *service = context;
    AUTO_TEXT struct text samples = {0};
    const uint64_t now = clock_monotonic();
    if (now < service->next_look_at || waits_sample(service->parts.probes->waits, &samples) < 0)
        return;
    table_add_processes(&service->table, samples.data, samples.length, now);
    service->next_look_at = now + (clock_monotonic() - now) * REST_PER_LOOK_TIME;
}

static void scan(struct service *service)
{
    probes_drain(service->parts.probes);
    signals_set_clock(service->parts.probes->signals);
    system_calls_set_clock(service->parts.probes->system_calls);
    service->samples.length = 0;
    const int result = waits_sample(service->parts.probes->waits, &service->samples);
    const uint64_t now = clock_monotonic();
    if (result < 0) {
        log_failure(result, "cannot read the threads' waits: %m");
        return;
    }
    table_update(&service->table, service->samples.data, service->samples.length, now);
    probes_drain(service->parts.probes);
    table_forget_unseen(&service->table);

    VEC_FOREACH(process, &service->table.processes)
        listings_apply_selection(service->listings, *process);
    listings_refresh(service->listings);
    pinned_files_tick(service->parts.pinned_files);
    deaths_tick(service->deaths);
    open_hangs_tick(service->parts.open_hangs);
    jobs_update(&service->jobs, &service->table, getpid());
    if (service->config.hooks[HOOK_ON_LASTING_HANG].command.count)
        open_hangs_offer_lasting(service->parts.open_hangs, service->config.lasting_hang_after,
                                 now);
    if (service->is_ready) {
        examiner_tick(service->examiner, now);
        sampled_tick(service->parts.sampled, now);
        slow_jobs_tick(service->slow_jobs, now);
    }
    profiles_tick(&service->profiles, now);
    VEC_FOREACH(process, &service->table.processes)
        load_notes_tick(&service->parts, *process, now);
    device_errors_tick(service->device_errors, now);
    if (!device_errors_are_recent(service->device_errors))
        gpu_inventory_tick(service->parts.gpu_inventory, now);
    publisher_tick(service->parts.publisher, now);
    scans_log_lost_records(service);
    /* By itself glibc keeps what an incident needed, if a block in use lies above it. */
    if (service->table.scan % SCANS_PER_TRIM == 0)
        malloc_trim(0);
    if (own_cost_is_due(&service->cost, now))
        own_cost_update(&service->cost, sampled_cpu_time(service->parts.sampled), now);
    service->scanned_at_us = clock_realtime();
}

static bool is_calm(const struct service *service, uint64_t now)
{
    VEC_FOREACH(process, &service->table.processes)
        if (process_has_young_lock_wait(*process))
            return false;
    return !examiner_is_busy(service->examiner) && now >= service->viewed_at + VIEWER_PATIENCE;
}

static int on_timer(sd_event_source *timer, UNUSED uint64_t time, void *context)
{
    struct service *service = context;
    scan(service);
    const uint64_t now = clock_monotonic();
    const uint64_t wanted =
        MAX(service->config.hang_after / SCANS_IN_HANG_AFTER, SHORTEST_INTERVAL);
    const uint64_t longest = is_calm(service, now) ? CALM_INTERVAL : ALERT_INTERVAL;
    struct daemon_vitals vitals = {.slow_jobs = slow_jobs_count(service->slow_jobs),
                                   .lost_records = service->lost_records,
                                   .cpu_us = service->cost.cpu_used,
                                   .scanned_at_us = service->scanned_at_us};
    open_hangs_list(service->parts.open_hangs, now, &vitals.hangs);
    metrics_file_tick(publisher_metrics(service->parts.publisher), &vitals, now);
    if (vitals.hangs.count && service->options.on_hang)
        service->options.on_hang(service->options.context);
    VEC_FREE(&vitals.hangs);
    timer_advance(timer, now + MIN(wanted, longest));
    return 0;
}

void scans_start(struct service *service)
{
    service->scan_timer = timer_add(service->parts.loop, on_timer, service);
    on_timer(service->scan_timer, 0, service);
}

void scans_describe_daemon(void *context, struct node *node)
{
    struct service *service = context;
    node->time_us = service->scanned_at_us;
    node->lost_records = service->lost_records;
    node->refusal = string_copy(service->parts.probes->refusal);
    probes_drain(service->parts.probes);
    node->is_reporting = deaths_are_pending(service->deaths);
    node->own_cpu_ppm = service->cost.cpu_ppm;
    node->own_memory_kib = own_memory_kib();
    service->viewed_at = clock_monotonic();
    if (!service->parts.is_stopping)
        timer_advance(service->scan_timer, service->table.scanned_at + ALERT_INTERVAL);
}
