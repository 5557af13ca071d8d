#include "service/publish/metrics_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "sys/io.h"
#include "sys/own_cost.h"

#define WRITE_INTERVAL (15 * SECOND)
#define WORLD_READABLE 0644

struct metrics_file {
    const struct config *config;
    struct blocking_calls *blocking_calls;
    struct sink *sink;
    struct hook *const *hooks;
    struct metrics metrics;
    struct metrics_state written;
    uint64_t due_at;
    bool is_writing, is_failing;
    struct text text; /* this and what follows are the thread's while it runs */
    char *path;
    int result;
};

/* The folder is often the collector's own, so what lies there is never opened. */
static int create_draft(const char *draft)
{
    unlink(draft);
    AUTO_CLOSE int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, WORLD_READABLE);
    return fd < 0 || fchmod(fd, WORLD_READABLE) < 0 ? -errno : take_fd(&fd);
}

static void write_file(void *context)
{
    struct metrics_file *file = context;
    const char *path = file->path;
    /* The collector reads only names that end in .prom. */
    AUTO_FREE char *draft = string_format("%s.new", path);
    AUTO_CLOSE int fd = create_draft(draft);
    file->result = fd < 0 ? fd : io_write_all(fd, file->text.data, file->text.length);
    if (file->result == 0 && rename(draft, path) < 0)
        file->result = -errno;
    if (file->result < 0)
        unlink(draft);
}

static void on_written(void *context)
{
    struct metrics_file *file = context;
    if (file->result < 0 && !file->is_failing)
        log_failure(file->result, "cannot write the metrics to %s: %m", file->path);
    file->is_failing = file->result < 0;
    file->is_writing = false;
}

/* After a reload. The collector would go on reading it. */
static void remove_file(void *context)
{
    struct metrics_file *file = context;
    unlink(file->path);
    string_replace(&file->path, NULL);
    file->result = 0;
}

struct metrics_file *metrics_file_new(const struct config *config,
                                      struct blocking_calls *blocking_calls, struct sink *sink,
                                      struct hook *const hooks[HOOK_KINDS])
{
    struct metrics_file *file = NEW(struct metrics_file);
    *file = (struct metrics_file){config, blocking_calls, sink, hooks};
    return file;
}

void metrics_file_free(struct metrics_file *file)
{
    metrics_clear(&file->metrics);
    text_clear(&file->text);
    free(file->path);
    free(file);
}

void metrics_file_count(struct metrics_file *file, const struct incident *incident)
{
    metrics_count(&file->metrics, incident);
}

void metrics_file_tick(struct metrics_file *file, const struct daemon_vitals *vitals, uint64_t now)
{
    const char *path = file->config->metrics_path;
    if (file->is_writing)
        return;
    if (file->path && !string_equals(path, file->path)) {
        file->is_writing = true;
        file->due_at = now;
        blocking_calls_run(file->blocking_calls, remove_file, on_written, file);
        return;
    }
    if (!path)
        return;
    string_replace(&file->path, string_copy(path));
    struct metrics_state *state = &file->metrics.state;
    state->open_hangs = vitals->hangs.count;
    state->slow_jobs = vitals->slow_jobs;
    state->lost_records = vitals->lost_records;
    state->lost_incidents = sink_lost_incidents(file->sink);
    state->dropped_hooks = state->failed_hooks = 0;
    for (enum hook_kind kind = 0; kind < HOOK_KINDS; kind++) {
        state->dropped_hooks += hook_dropped(file->hooks[kind]);
        state->failed_hooks += hook_failed(file->hooks[kind]);
    }
    if (now < file->due_at && !file->is_failing &&
        memcmp(state, &file->written, sizeof(*state)) == 0)
        return;

    file->metrics.cpu_us = vitals->cpu_us;
    file->metrics.memory_bytes = own_memory_kib() * KIB;
    file->metrics.scanned_at_us = vitals->scanned_at_us;
    text_clear(&file->text);
    metrics_format(&file->text, &file->metrics);
    metrics_format_open_hangs(&file->text, &vitals->hangs);
    file->written = *state;
    file->due_at = now + WRITE_INTERVAL;
    file->is_writing = true;
    blocking_calls_run(file->blocking_calls, write_file, on_written, file);
}
