#include "service/service.h"

#include <signal.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/log.h"
#include "service/control.h"
#include "service/deaths.h"
#include "service/dispatch.h"
#include "service/examiner.h"
#include "service/gpu_errors.h"
#include "service/gpu_inventory.h"
#include "service/hook.h"
#include "service/identities.h"
#include "service/keeper.h"
#include "service/listings.h"
#include "service/load_notes.h"
#include "service/metrics_file.h"
#include "service/open_hangs.h"
#include "service/publisher.h"
#include "service/selections.h"
#include "watch/suspects.h"

#define SCANS_PER_HANG_AFTER 6
#define SHORTEST_SCAN_INTERVAL (250 * MILLISECOND)
#define LONGEST_SCAN_INTERVAL (2 * SECOND)
#define REST_PER_LOOK_TIME 10
#define STARTING_PATIENCE (15 * SECOND)
#define STOPPING_PATIENCE (15 * SECOND)
#define HOOK_PATIENCE (5 * SECOND)

static void log_lost_records(struct service *service)
{
    const uint64_t lost = probes_lost_records(service->probes);
    if (lost > service->lost_records)
        log_warning("the event ring was full: %llu records were lost, and incidents with them",
                    (unsigned long long)(lost - service->lost_records));
    service->lost_records = lost;
}

void service_look_for_new_processes(struct service *service)
{
    AUTO_TEXT struct text samples = {0};
    const uint64_t now = clock_monotonic();
    if (now < service->next_look_at || waits_sample(service->probes->waits, &samples) < 0)
        return;
    table_note_processes(&service->table, samples.data, samples.length, now);
    service->next_look_at = now + (clock_monotonic() - now) * REST_PER_LOOK_TIME;
}

static void scan(struct service *service)
{
    probes_drain(service->probes);
    service->samples.length = 0;
    const int result = waits_sample(service->probes->waits, &service->samples);
    const uint64_t now = clock_monotonic();
    if (result < 0) {
        log_failure(result, "cannot read the threads' waits: %m");
        return;
    }
    table_update(&service->table, service->samples.data, service->samples.length, now);
    probes_drain(service->probes);
    table_forget_unseen(&service->table);

    VEC_FOREACH(process, &service->table.processes)
        selections_apply(service, *process);
    listings_refresh(service->listings);
    keeper_tick(service->keeper);
    deaths_tick(service->deaths);
    open_hangs_tick(service->open_hangs);
    if (service->config.watch_hangs)
        examiner_tick(service->examiner, now);
    VEC_FOREACH(process, &service->table.processes)
        load_notes_tick(service, *process, now);
    gpu_errors_tick(service->gpu_errors, now);
    if (!gpu_errors_are_recent(service->gpu_errors))
        gpu_inventory_tick(service->gpu_inventory, now);
    publisher_tick(service->publisher, now);
    log_lost_records(service);
    own_cost_update(&service->cost, now);
    service->scanned_at_us = clock_realtime();
}

static int on_scan_timer(sd_event_source *timer, UNUSED uint64_t time, void *context)
{
    struct service *service = context;
    const uint64_t interval =
        MIN(MAX(service->config.hang_after / SCANS_PER_HANG_AFTER, SHORTEST_SCAN_INTERVAL),
            LONGEST_SCAN_INTERVAL);
    scan(service);
    metrics_file_tick(service->metrics_file, clock_monotonic());
    timer_advance(timer, clock_monotonic() + interval);
    return 0;
}

static int on_events(UNUSED sd_event_source *source, UNUSED int fd, UNUSED uint32_t events,
                     void *context)
{
    probes_drain(((struct service *)context)->probes);
    return 0;
}

static int on_child_signal(UNUSED sd_event_source *source,
                           UNUSED const struct signalfd_siginfo *info, void *context)
{
    struct service *service = context;
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (workers_reap(service->workers, pid, status) ||
            workers_reap(service->client_workers, pid, status))
            continue;
        hook_reap(service->hook, pid, status);
        if (service->options.on_child_exit)
            service->options.on_child_exit(service->options.context, pid, status);
    }
    return 0;
}

static int open_loop(struct service *service)
{
    int result = sd_event_new(&service->loop);
    if (result >= 0)
        result = sd_event_add_signal(service->loop, NULL, SIGCHLD, on_child_signal, service);
    if (result >= 0)
        result = sd_event_add_io(service->loop, NULL, service->probes->setup.events_fd, EPOLLIN,
                                 on_events, service);
    if (result >= 0)
        result = errands_open(service->loop, &service->errands);
    if (result >= 0)
        result = publisher_open(service->options.target, service->options.colour, service->recent,
                                &service->publisher);
    return result;
}

static void run_while(struct service *service, bool (*is_busy)(const struct service *),
                      uint64_t patience)
{
    const uint64_t deadline = clock_monotonic() + patience;
    for (uint64_t now; is_busy(service) && (now = clock_monotonic()) < deadline;)
        if (sd_event_run(service->loop, deadline - now) < 0)
            return;
}

static bool is_attaching(const struct service *service)
{
    return keeper_is_busy(service->keeper) || gpu_inventory_is_busy(service->gpu_inventory);
}

static bool is_reading_crashes(const struct service *service)
{
    return deaths_hurry(service->deaths);
}

static bool is_running_hook(const struct service *service)
{
    return hook_is_busy(service->hook);
}

int service_open(const struct service_options *options, struct config *config,
                 struct service **result_service)
{
    workers_prepare_process();
    AUTO(service_closep) struct service *service = NEW(struct service);
    service->options = *options;
    service->config = TAKE(*config);
    service->recent = NEW(struct recent);
    service->table = (struct table){.on_forget = dispatch_departure, .context = service};
    int result = probes_open(
        &(struct probe_options){
            .ancestor = options->only_descendants ? getpid() : 0,
            .handler = dispatch_record,
            .context = service,
        },
        &service->probes);
    if (result < 0)
        return result;
    probes_switch(service->probes, service->config.watch_crashes, service->config.watch_loads);
    result = open_loop(service);
    if (result < 0)
        return log_failure(result, "cannot start the event loop: %m");

    service->metrics_file = metrics_file_new(service);
    service->hook = hook_new(service);
    publisher_connect(service->publisher, service->metrics_file, service->hook);
    service->workers = workers_new(service->loop);
    service->client_workers = workers_new(service->loop);
    service->listings = listings_new(service);
    service->identities = identities_new(service);
    service->keeper = keeper_new(service);
    service->deaths = deaths_new(service);
    service->examiner = examiner_new(service);
    service->open_hangs = open_hangs_new(service);
    service->gpu_inventory = gpu_inventory_new(service);
    service->gpu_errors = gpu_errors_new(service);
    service->scan_timer = timer_add(service->loop, on_scan_timer, service);
    on_scan_timer(service->scan_timer, 0, service);
    run_while(service, is_attaching, STARTING_PATIENCE);
    service->control = options->socket_path ? control_open(service) : NULL;
    *result_service = TAKE(service);
    return 0;
}

void service_reconfigure(struct service *service, struct config *config)
{
    config_clear(&service->config);
    service->config = TAKE(*config);
    probes_switch(service->probes, service->config.watch_crashes, service->config.watch_loads);
    gpu_errors_follow_config(service->gpu_errors);
    /* Other rules can give another verdict, and a listing attaches or drops the dlopen probes. */
    VEC_FOREACH(process, &service->table.processes) {
        suspect_forget_looks(*process);
        listings_expect_change(service->listings, *process);
    }
    timer_advance(service->scan_timer, 0);
}

sd_event *service_loop(const struct service *service)
{
    return service->loop;
}

void service_stop(struct service *service)
{
    service->is_stopping = true;
}

int service_run(struct service *service)
{
    while (!service->is_stopping) {
        const int result = sd_event_run(service->loop, UINT64_MAX);
        if (result < 0)
            return log_failure(result, "the event loop failed: %m");
    }
    sd_event_source_set_enabled(service->scan_timer, SD_EVENT_OFF);
    probes_drain(service->probes);
    run_while(service, is_reading_crashes, STOPPING_PATIENCE);
    VEC_FOREACH(process, &service->table.processes)
        load_notes_finish(service, *process);
    run_while(service, is_running_hook, HOOK_PATIENCE);
    log_lost_records(service);
    return 0;
}

void service_close(struct service *service)
{
    service->is_stopping = true;
    if (service->workers) {
        workers_free(service->client_workers);
        if (service->control)
            control_close(service->control);
        workers_free(service->workers);
        deaths_free(service->deaths);
        examiner_free(service->examiner);
        gpu_errors_free(service->gpu_errors);
        gpu_inventory_free(service->gpu_inventory);
        open_hangs_free(service->open_hangs);
        listings_free(service->listings);
        keeper_stop(service->keeper);
    }
    if (service->publisher)
        publisher_close(service->publisher);
    /* A thread that is stuck in an errand still uses the keeper and the probes. */
    if (service->errands && !errands_close(service->errands))
        return;
    if (service->hook) {
        hook_free(service->hook);
        metrics_file_free(service->metrics_file);
    }
    if (service->keeper) {
        keeper_free(service->keeper);
        identities_free(service->identities);
    }
    if (service->probes)
        probes_close(service->probes);
    sd_event_source_disable_unref(service->scan_timer);
    sd_event_unref(service->loop);
    recent_clear(service->recent);
    free(service->recent);
    table_clear(&service->table);
    text_clear(&service->samples);
    VEC_FREE(&service->surveyed);
    config_clear(&service->config);
    free(service);
}
