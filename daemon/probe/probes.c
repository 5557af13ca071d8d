#include "probe/probes.h"

#include "base/alloc.h"
#include "base/log.h"

void probes_close(struct probes *probes)
{
    system_calls_close(probes->system_calls);
    channels_close(probes->channels);
    libraries_close(probes->libraries);
    life_close(probes->life);
    signals_close(probes->signals);
    waits_close(probes->waits);
    ring_buffer__free(probes->ring);
    closep(&probes->setup.events_fd);
    closep(&probes->setup.lost_records_fd);
    ARRAY_FOREACH(fd, probes->shared_fds)
        closep(fd);
    free(probes->refusal);
    free(probes);
}

static int on_ring_record(void *context, void *bytes, size_t size)
{
    struct probes *probes = context;
    struct cursor cursor = cursor_over(bytes, size);
    struct record record;
    if (record_next(&cursor, &record))
        probes->options.handler(probes->options.context, &record);
    probes->bytes_left -= MIN(size, probes->bytes_left);
    return probes->bytes_left ? 0 : -EAGAIN;
}

static int open_ring(struct probes *probes)
{
    struct probe_setup *setup = &probes->setup;
    setup->events_fd = bpf_map_create(BPF_MAP_TYPE_RINGBUF, "events", 0, 0, EVENT_RING_SIZE, NULL);
    if (setup->events_fd < 0)
        return -errno;
    setup->lost_records_fd = bpf_map_create(BPF_MAP_TYPE_ARRAY, "lost_records", sizeof(uint32_t),
                                            sizeof(uint64_t), 1, NULL);
    if (setup->lost_records_fd < 0)
        return -errno;
    probes->ring = ring_buffer__new(setup->events_fd, on_ring_record, probes, NULL);
    return probes->ring ? 0 : -errno;
}

static void warn_if_refused(struct probes *probes, int result, const char *part,
                            const char *consequence)
{
    if (result >= 0)
        return;
    string_replace(&probes->refusal, string_format("the kernel refused the %s (%s), so %s", part,
                                                   strerror(-result), consequence));
    log_warning("%s; MLMON_DEBUG=1 shows the details", probes->refusal);
}

int probes_open(const struct probe_options *options, struct probes **result_probes)
{
    struct probe_setup setup;
    int result = probe_setup_init(&setup, options->ancestor);
    if (result < 0)
        return result;
    AUTO(probes_closep) struct probes *probes = NEW(struct probes);
    probes->options = *options;
    probes->setup = setup;
    probes->setup.shared_fds = probes->shared_fds;
    ARRAY_FOREACH(fd, probes->shared_fds)
        *fd = -1;
    result = waits_open(&setup, &probes->waits);
    if (result < 0)
        return result;
    result = open_ring(probes);
    if (result < 0)
        return log_failure(result, "cannot create the event ring: %m");

    warn_if_refused(probes, signals_open(&probes->setup, &probes->signals), "signal probes",
                    "crashes go unreported");
    warn_if_refused(probes, life_open(&probes->setup, &probes->life), "process probes",
                    "short-lived processes get poorer reports");
    warn_if_refused(probes, libraries_open(&probes->setup, &probes->libraries), "library iterator",
                    "only crashes and proved deadlocks are reported");
    warn_if_refused(probes, channels_open(&probes->setup, &probes->channels),
                    "iterator over open files", "waits on pipes and sockets get only notes");
    *result_probes = TAKE(probes);
    return 0;
}

void probes_switch(struct probes *probes, struct probe_switches switches)
{
    if (probes->signals)
        warn_if_refused(probes, signals_switch(probes->signals, switches.crashes), "signal probes",
                        "crashes go unreported");
    if (!switches.exits && !switches.stderr_tails && !switches.loads)
        system_calls_close(TAKE(probes->system_calls));
    else if (!probes->system_calls)
        warn_if_refused(probes,
                        system_calls_open(&probes->setup, probes->options.job_files,
                                          signals_kernel_memory(probes->signals),
                                          &probes->system_calls),
                        "probes on system calls",
                        "exceptions, failed exits, library loads and stderr go unseen");
    system_calls_switch(probes->system_calls, switches.stderr_tails, switches.loads);
}

void probes_drain(struct probes *probes)
{
    probes->bytes_left = EVENT_RING_SIZE;
    ring_buffer__consume(probes->ring);
}

uint64_t probes_lost_records(const struct probes *probes)
{
    uint64_t count = 0;
    bpf_map_lookup_elem(probes->setup.lost_records_fd, &(uint32_t){0}, &count);
    return count;
}
