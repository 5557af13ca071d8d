#include "cli/profile/recording.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "cli/client.h"
#include "config/config_files.h"
#include "diagnose/slow/blame.h"
#include "diagnose/slow/sampling.h"
#include "pool/sampler.h"
#include "sys/io.h"

#define PROGRESS_INTERVAL (250 * MILLISECOND)
#define PATIENCE_S 30
#define MAX_ANSWER_SIZE (256 * MIB)

struct source {
    int fd;
    struct sampler sampler; /* unless the service runs it */
};

static int start_own(struct source *source, uint32_t pid, const struct sampling *sampling)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return -errno;
    AUTO_CLOSE int own = ends[0], output = ends[1];
    AUTO_TEXT struct text input = {0};
    sampling_write(sampling, &input);
    return sampler_start(&source->sampler, pid, &input, -1, output) ?: take_fd(&own);
}

/* The service can read what Yama or perf_event_paranoid keeps from an ordinary user, and knows
 * which thread does a process's work. */
static struct source start(const struct targets *targets, const struct target *target,
                           const struct recording_options *options, const struct config *config)
{
    const bool wants_native =
        options->wants_native && !(target->is_helper && target->row->identity.rank);
    const char *service = targets->members.socket_path;
    struct source source = {-ENOENT};
    AUTO_FREE char *refusal = NULL;
    if (service)
        source.fd =
            client_ask(service,
                       &(struct request){REQUEST_PROFILE, wants_native ? DUMP_FULL : DUMP_PYTHON,
                                         target->row->pid, .duration_us = options->duration,
                                         .rate = options->rate},
                       &refusal);
    if (source.fd < 0) {
        source.fd = start_own(&source, target->row->pid,
                              &(struct sampling){SECOND / options->rate, options->duration, false,
                                                 wants_native, true, .rules = config->rules});
    }
    setsockopt(source.fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = PATIENCE_S},
               sizeof(struct timeval));
    return source;
}

static volatile sig_atomic_t is_interrupted;

static void on_interrupt(UNUSED int signal)
{
    is_interrupted = true;
}

/* Returns early once each has answered, as it does when its process ends. */
static void await_end(const struct source *sources, size_t count,
                      const struct recording_options *options)
{
    const uint64_t began_at = clock_monotonic();
    struct sigaction before;
    sigaction(SIGINT, &(struct sigaction){.sa_handler = on_interrupt}, &before);
    for (uint64_t passed, done = 0; !is_interrupted && done < count &&
                                    (passed = clock_monotonic() - began_at) < options->duration;) {
        struct pollfd answer = {.fd = sources[done].fd, .events = POLLIN};
        if (options->shows_progress)
            fprintf(stderr, "\rSampling %zu process%s: %llu of %llus. Ctrl-C ends it early. ",
                    count, count == 1 ? "" : "es", passed / SECOND,
                    howmany(options->duration, SECOND));
        done += answer.fd < 0 ||
                io_poll(&answer, options->shows_progress ? PROGRESS_INTERVAL
                                                         : options->duration - passed) > 0;
    }
    if (options->shows_progress)
        fputs("\r\033[KNaming the frames...", stderr);
    sigaction(SIGINT, &before, NULL);
}

static struct timeline finish(struct source *source, const struct target *target)
{
    AUTO_TEXT struct text answer = {0};
    struct timeline timeline = {0};
    const int result =
        source->fd < 0 ? source->fd : io_read_all(source->fd, MAX_ANSWER_SIZE, &answer);
    if (schema_from_text(&timeline_schema, answer.data, answer.length, &timeline) < 0)
        timeline.failure =
            string_format("its sampler %s", result == -EAGAIN ? "did not answer in time"
                                            : result < 0      ? "could not be started or read"
                                                              : "died");
    timeline.pid = target->row->pid;
    timeline.is_helper = target->is_helper;
    string_replace(&timeline.rank, string_printable(target->row->identity.rank));
    const pid_t own = source->sampler.pid;
    sampler_end(&source->sampler);
    if (own)
        waitpid(own, NULL, result < 0 ? WNOHANG : 0);
    closep(&source->fd);
    return timeline;
}

static bool is_idle(const struct timeline *timeline)
{
    AUTO(slice_clear) struct slice sum = timeline_latest(timeline, SIZE_MAX);
    return slice_is_idle(&sum);
}

/* A first process that is no rank and only waits has left the work to its children. */
static void find_workers(timeline_list *timelines)
{
    struct timeline *first = timelines->items;
    if (!first || first->rank || !is_idle(first))
        return;
    VEC_FOREACH(timeline, timelines) {
        if (!is_idle(timeline)) {
            timeline->is_helper = false;
            first->is_helper = true;
        }
    }
}

void recording_take(const struct targets *targets, const struct recording_options *options,
                    timeline_list *timelines)
{
    AUTO(config_clear) struct config config = {0};
    free(config_load(&(struct config_source){0}, &config));
    VEC(struct source) sources = {0};
    VEC_FOREACH(target, &targets->list)
        VEC_PUSH(&sources, start(targets, target, options, &config));
    await_end(sources.items, sources.count, options);
    for (size_t i = 0; is_interrupted && i < sources.count; i++)
        shutdown(sources.items[i].fd, SHUT_WR);
    for (size_t i = 0; i < sources.count; i++)
        VEC_PUSH(timelines, finish(&sources.items[i], &targets->list.items[i]));
    find_workers(timelines);
    if (options->shows_progress)
        fputs("\r\033[K", stderr);
    VEC_FREE(&sources);
}

struct sampled_job recording_as_job(const timeline_list *timelines)
{
    struct sampled_job job = {0};
    VEC_FOREACH(timeline, timelines) {
        AUTO(slice_clear) struct slice sum = timeline_latest(timeline, SIZE_MAX);
        if (!time_spent_total(&sum.places))
            continue;
        VEC_PUSH(timeline->is_helper ? &job.helpers : &job.workers, timeline);
        job.has_ranks |= !timeline->is_helper && timeline->rank;
    }
    return job;
}
