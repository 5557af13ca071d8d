#include "service/service.h"

#include "base/alloc.h"
#include "base/log.h"
#include "service/crash/aftermaths.h"
#include "service/crash/load_notes.h"
#include "service/dispatch.h"
#include "service/process/libraries.h"
#include "service/scans.h"

#define STARTING_PATIENCE (15 * SECOND)
#define STOPPING_PATIENCE (15 * SECOND)
#define HOOK_PATIENCE (5 * SECOND)

static int on_events(UNUSED sd_event_source *source, UNUSED int fd, UNUSED uint32_t events,
                     void *context)
{
    probes_drain(((struct service *)context)->parts.probes);
    return 0;
}

static void on_child_exit(void *context, pid_t pid, int status)
{
    struct service *service = context;
    for (enum hook_kind kind = 0; kind < HOOK_KINDS; kind++)
        hook_reap(publisher_hook(service->parts.publisher, kind), pid, status);
    if (service->options.on_child_exit)
        service->options.on_child_exit(service->options.context, pid, status);
}

static int open_loop(struct service *service)
{
    int result = sd_event_new(&service->parts.loop);
    if (result >= 0)
        result = reaper_start(&service->reaper, service->parts.loop);
    if (result >= 0)
        result = sd_event_add_io(service->parts.loop, NULL, service->parts.probes->setup.events_fd,
                                 EPOLLIN, on_events, service);
    if (result >= 0)
        result = blocking_calls_open(service->parts.loop, &service->parts.blocking_calls);
    if (result >= 0)
        result = publisher_open(&(struct publisher_needs){service->parts.loop, &service->config,
                                                          service->parts.blocking_calls,
                                                          service->options.target,
                                                          service->options.colour},
                                &service->parts.publisher);
    return result;
}

static void run_while(struct service *service, bool (*is_busy)(const struct service *),
                      uint64_t patience)
{
    const uint64_t deadline = clock_monotonic() + patience;
    for (uint64_t now; is_busy(service) && (now = clock_monotonic()) < deadline;)
        if (sd_event_run(service->parts.loop, deadline - now) < 0)
            return;
}

static bool is_starting(const struct service *service)
{
    return pinned_files_are_busy(service->parts.pinned_files) ||
           gpu_inventory_is_busy(service->parts.gpu_inventory);
}

static void switch_probes(struct service *service)
{
    const struct config *config = &service->config;
    const bool wants_exits = config->watch_exits || config->watch_exceptions;
    probes_switch(service->parts.probes,
                  (struct probe_switches){.crashes = config->watch_crashes,
                                          .exits = wants_exits,
                                          .stderr_tails = wants_exits || config->quote_stderr,
                                          .loads = config->watch_loads});
    if (!config->watch_loads || !service->parts.probes->system_calls)
        service->table.loads_seen_since = 0;
    else if (!service->table.loads_seen_since)
        service->table.loads_seen_since = clock_monotonic();
}

static bool is_reading_crashes(const struct service *service)
{
    return deaths_hurry(service->deaths);
}

static bool is_running_hook(const struct service *service)
{
    return hook_is_busy(publisher_hook(service->parts.publisher, HOOK_ON_INCIDENT)) ||
           hook_is_busy(publisher_hook(service->parts.publisher, HOOK_ON_LASTING_HANG));
}

static void add_parts(struct service *service)
{
    service->parts.workers = workers_new(service->parts.loop);
    service->client_workers = workers_new(service->parts.loop);
    service->reaper =
        (struct reaper){{service->parts.workers, service->client_workers}, on_child_exit, service};
    service->parts.snapshot_requests =
        snapshot_requests_new(&service->config, &service->table, service->parts.probes);
    service->parts.gpu_inventory = gpu_inventory_new(service->parts.workers);
    service->parts.identities = identities_new(&service->parts);
    service->parts.pinned_files = pinned_files_new(&service->parts);
    service->listings = listings_new(&service->parts);
    service->parts.aftermaths = aftermaths_new(&service->parts);
    service->deaths = deaths_new(&service->parts);
    service->parts.open_hangs = open_hangs_new(&service->parts);
    service->parts.channel_map =
        channel_map_new(service->parts.probes, service->parts.blocking_calls);
    service->examiner = examiner_new(&service->parts);
    service->device_errors = device_errors_new(&service->parts);
    service->parts.sampled = sampled_new(&service->parts);
    service->slow_jobs = slow_jobs_new(&service->parts);
}

static struct control *open_control(struct service *service)
{
    return control_open(&(struct control_needs){
        .socket_path = service->options.socket_path,
        .loop = service->parts.loop,
        .config = &service->config,
        .table = &service->table,
        .probes = service->parts.probes,
        .workers = service->parts.workers,
        .client_workers = service->client_workers,
        .snapshot_requests = service->parts.snapshot_requests,
        .identities = service->parts.identities,
        .open_hangs = service->parts.open_hangs,
        .examiner = service->examiner,
        .recent = service_recent(service),
        .sampled = service->parts.sampled,
        .profiles = &service->profiles,
        .describe_daemon = scans_describe_daemon,
        .find_new_processes = scans_find_new_processes,
        .context = service,
    });
}

int service_open(const struct service_options *options, struct config *config,
                 struct service **result_service)
{
    workers_prepare_process();
    AUTO(service_closep) struct service *service = NEW(struct service);
    service->options = *options;
    service->config = TAKE(*config);
    service->table = (struct table){.on_forget = dispatch_departure, .context = service};
    service->parts = (struct parts){.config = &service->config,
                                    .table = &service->table,
                                    .jobs = &service->jobs,
                                    .watches_one_command = options->only_descendants};
    int result = probes_open(
        &(struct probe_options){
            .ancestor = options->only_descendants ? getpid() : 0,
            .job_files = job_files,
            .handler = dispatch_record,
            .context = service,
        },
        &service->parts.probes);
    if (result < 0)
        return result;
    switch_probes(service);
    result = open_loop(service);
    if (result < 0)
        return log_failure(result, "cannot start the event loop: %m");

    add_parts(service);
    scans_start(service);
    run_while(service, is_starting, STARTING_PATIENCE);
    service->control = options->socket_path ? open_control(service) : NULL;
    /* The socket's lock keeps a second daemon from the files. */
    AUTO_FREE char *path = NULL;
    if (service->control && options->socket_path[0] == '/') {
        path = string_format("%s.unwritten", options->socket_path);
        publisher_keep_in(service->parts.publisher, path);
        string_replace(&path, string_format("%s.hangs", options->socket_path));
        open_hangs_keep_in(service->parts.open_hangs, path);
        string_replace(&path, string_format("%s.crashes", options->socket_path));
        aftermaths_keep_in(service->parts.aftermaths, path);
        string_replace(&path, string_format("%s.kernel-log", options->socket_path));
    }
    device_errors_start(service->device_errors, path);
    service->is_ready = true;
    timer_advance(service->scan_timer, 0);
    *result_service = TAKE(service);
    return 0;
}

void service_reconfigure(struct service *service, struct config *config)
{
    config_clear(&service->config);
    service->config = TAKE(*config);
    switch_probes(service);
    device_errors_follow_config(service->device_errors);
    /* Other rules can give another verdict, and a listing applies the choice of jobs. */
    examiner_forget_looks(service->examiner);
    VEC_FOREACH(process, &service->table.processes)
        listings_expect_change(service->listings, *process);
    timer_advance(service->scan_timer, 0);
}

sd_event *service_loop(const struct service *service)
{
    return service->parts.loop;
}

void service_expect_own_signals(struct service *service)
{
    service->parts.ender_pid = getpid();
}

void service_list_processes(struct service *service, id_list *pids)
{
    scans_find_new_processes(service);
    probes_drain(service->parts.probes);
    VEC_FOREACH(each, &service->table.processes) {
        const struct watched_process *process = *each;
        if (!process->has_exited && process->pid != (uint32_t)getpid() &&
            !workers_own(service->parts.workers, &process->sample))
            VEC_PUSH(pids, (struct id){process->pid});
    }
}

const struct recent *service_recent(const struct service *service)
{
    return publisher_recent(service->parts.publisher);
}

void service_stop(struct service *service)
{
    service->parts.is_stopping = true;
}

int service_run(struct service *service)
{
    while (!service->parts.is_stopping) {
        const int result = sd_event_run(service->parts.loop, UINT64_MAX);
        if (result < 0)
            return log_failure(result, "the event loop failed: %m");
    }
    sd_event_source_set_enabled(service->scan_timer, SD_EVENT_OFF);
    probes_drain(service->parts.probes);
    run_while(service, is_reading_crashes, STOPPING_PATIENCE);
    VEC_FOREACH(process, &service->table.processes)
        load_notes_finish(&service->parts, *process);
    run_while(service, is_running_hook, HOOK_PATIENCE);
    scans_log_lost_records(service);
    return 0;
}

void service_close(struct service *service)
{
    service_stop(service);
    if (service->parts.workers) {
        workers_free(service->client_workers);
        if (service->control)
            control_close(service->control);
        workers_free(service->parts.workers);
        deaths_free(service->deaths);
        aftermaths_free(service->parts.aftermaths);
        examiner_free(service->examiner);
        profiles_clear(&service->profiles);
        slow_jobs_free(service->slow_jobs);
        sampled_free(service->parts.sampled);
        device_errors_free(service->device_errors);
        gpu_inventory_free(service->parts.gpu_inventory);
        open_hangs_free(service->parts.open_hangs);
        listings_free(service->listings);
        snapshot_requests_free(service->parts.snapshot_requests);
    }
    if (service->parts.publisher)
        publisher_close(service->parts.publisher);
    /* A thread that is stuck in a blocking call still uses the pinned files and the probes. */
    if (service->parts.blocking_calls && !blocking_calls_close(service->parts.blocking_calls))
        return;
    if (service->parts.publisher)
        publisher_free(service->parts.publisher);
    if (service->parts.pinned_files) {
        pinned_files_free(service->parts.pinned_files);
        identities_free(service->parts.identities);
        channel_map_free(service->parts.channel_map);
    }
    if (service->parts.probes)
        probes_close(service->parts.probes);
    sd_event_source_disable_unref(service->scan_timer);
    sd_event_unref(service->parts.loop);
    jobs_clear(&service->jobs);
    table_clear(&service->table);
    text_clear(&service->samples);
    config_clear(&service->config);
    free(service);
}
