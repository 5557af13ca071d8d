#include "cli/trace/tracer.h"

#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "cli/command.h"
#include "cli/trace/call_queue.h"
#include "cli/trace/files.h"
#include "cli/trace/targets.h"
#include "pool/reaper.h"
#include "sys/timer.h"

#define TICK (100 * MILLISECOND)

struct session {
    struct tracer tracer;
    struct reaper reaper;
    struct command command;
    sd_event_source *timer;
    int pidfd;
};

static int on_record(void *context, void *bytes, size_t size)
{
    struct tracer *tracer = context;
    struct cursor cursor = cursor_over(bytes, size);
    struct record record;
    if (tracer->is_probing && record_next(&cursor, &record)) {
        if (record.header.type >= RECORD_DEATH)
            call_queue_add_record(tracer->queue, &record);
        else
            targets_add_record(tracer->targets, &record);
    }
    tracer->bytes_left -= MIN(size, tracer->bytes_left);
    return tracer->bytes_left ? 0 : -EAGAIN;
}

static void drain(struct tracer *tracer)
{
    tracer->bytes_left = EVENT_RING_SIZE;
    ring_buffer__consume(tracer->ring);
}

static int on_ring(UNUSED sd_event_source *source, UNUSED int fd, UNUSED uint32_t events,
                   void *context)
{
    drain(context);
    return 0;
}

static bool is_waiting(void *targets, uint32_t pid)
{
    return targets_is_waiting(targets, pid);
}

static int on_tick(sd_event_source *timer, UNUSED uint64_t time, void *context)
{
    struct tracer *tracer = context;
    if (!tracer->is_probing)
        return 0;
    if (!tracer->stopped)
        calls_list_new_files(tracer->calls);
    drain(tracer);
    if (tracer->stopped)
        stopped_processes_release_forgotten(tracer->stopped, is_waiting, tracer->targets);
    targets_drop_ended(tracer->targets);
    timer_advance(timer, clock_monotonic() + TICK);
    return 0;
}

/* With a running process, the user must know from when on calls are seen. */
static void on_searched(struct tracer *tracer)
{
    targets_advance(tracer->targets);
    const size_t count = tracer->trace.matches.count;
    if (tracer->stopped || !tracer->is_probing || files_are_busy(tracer->files) ||
        tracer->has_said_what_matches)
        return;
    tracer->has_said_what_matches = true;
    if (count)
        log_info("tracing %zu function%s; Ctrl-C ends it", count, plural(count));
    else
        log_info("nothing matches yet: waiting for more libraries; Ctrl-C lists close names");
}

static void on_child_exit(void *context, pid_t pid, int status)
{
    struct session *session = context;
    if (pid != session->command.pid)
        return;
    session->command.pid = 0;
    session->tracer.exit_status = command_exit_status(status);
    session->tracer.has_ended = true;
}

static int on_stop_signal(UNUSED sd_event_source *source,
                          UNUSED const struct signalfd_siginfo *info, void *context)
{
    ((struct tracer *)context)->has_ended = true;
    return 0;
}

static int on_process_exit(sd_event_source *source, UNUSED int fd, UNUSED uint32_t events,
                           void *context)
{
    ((struct tracer *)context)->has_ended = true;
    return sd_event_source_set_enabled(source, SD_EVENT_OFF);
}

static int follow_process(struct session *session)
{
    static const int stop_signals[] = {SIGHUP, SIGINT, SIGTERM};
    struct tracer *tracer = &session->tracer;
    session->pidfd = (int)syscall(SYS_pidfd_open, tracer->options.pid, 0);
    if (session->pidfd < 0)
        return log_failure(ESRCH, "no process has the pid %u: find it with ps",
                           tracer->options.pid);
    int result =
        sd_event_add_io(tracer->loop, NULL, session->pidfd, EPOLLIN, on_process_exit, tracer);
    ARRAY_FOREACH(number, stop_signals) {
        sigset_t blocked;
        sigemptyset(&blocked);
        sigaddset(&blocked, *number);
        sigprocmask(SIG_BLOCK, &blocked, NULL);
        if (result >= 0)
            result = sd_event_add_signal(tracer->loop, NULL, *number, on_stop_signal, tracer);
    }
    return result < 0 ? log_failure(result, "cannot start the event loop: %m") : 0;
}

static int before_exec(void *stopped, pid_t pid)
{
    const int result = stopped_processes_begin(stopped, pid);
    return result < 0 ? log_failure(result, "cannot watch the command's page faults: %m") : 0;
}

/* Returns an exit status. */
static int start(struct session *session)
{
    if (!session->tracer.stopped)
        return follow_process(session) < 0 ? EXIT_FAILURE : 0;
    session->command.before_exec = before_exec;
    session->command.context = session->tracer.stopped;
    const int status = command_start(&session->command, session->tracer.loop);
    /* A reader that has gone must not cost the command its exit status. */
    signal(SIGPIPE, SIG_IGN);
    return status;
}

static int open_loop(struct session *session)
{
    struct tracer *tracer = &session->tracer;
    const int ring_fd = calls_ring_fd(tracer->calls);
    tracer->ring = ring_buffer__new(ring_fd, on_record, tracer, NULL);
    int result = tracer->ring ? sd_event_new(&tracer->loop) : -errno;
    if (result >= 0)
        result = sd_event_add_io(tracer->loop, NULL, ring_fd, EPOLLIN, on_ring, tracer);
    if (result >= 0)
        result = reaper_start(&session->reaper, tracer->loop);
    if (result >= 0)
        result = blocking_calls_open(tracer->loop, &tracer->blocking_calls);
    if (result < 0)
        return log_failure(result, "cannot start the event loop: %m");
    tracer->workers = workers_new(tracer->loop);
    session->reaper = (struct reaper){{tracer->workers}, on_child_exit, session};
    session->timer = timer_add(tracer->loop, on_tick, tracer);
    timer_advance(session->timer, clock_monotonic());
    return 0;
}

static int open_session(struct session *session)
{
    struct tracer *tracer = &session->tracer;
    struct probe_setup setup;
    int result = probe_setup_init(&setup, tracer->options.pid);
    if (result < 0)
        return result;
    if (tracer->options.command)
        command_prepare(&session->command, tracer->options.command);
    workers_prepare_process();
    result = calls_open(&setup, tracer->options.count, &tracer->calls);
    if (result < 0)
        return log_failure(result, "the kernel refused the call probes (%m); MLMON_DEBUG=1 shows "
                                   "the details");
    result = tracer->options.command ? stopped_processes_open(tracer->calls, &tracer->stopped) : 0;
    return result < 0 ? log_failure(result, "cannot start a process: %m") : open_loop(session);
}

static void close_session(struct session *session)
{
    struct tracer *tracer = &session->tracer;
    command_finish(&session->command);
    stopped_processes_close(TAKE(tracer->stopped));
    if (tracer->workers)
        workers_free(tracer->workers);
    if (tracer->blocking_calls)
        blocking_calls_close(tracer->blocking_calls);
    call_queue_free(tracer->queue);
    targets_free(tracer->targets);
    files_free(tracer->files);
    sd_event_source_disable_unref(session->timer);
    sd_event_unref(tracer->loop);
    closep(&session->pidfd);
    ring_buffer__free(tracer->ring);
    calls_close(tracer->calls);
    trace_clear(&tracer->trace);
}

static bool take_turn(struct tracer *tracer)
{
    call_queue_advance(tracer->queue);
    return sd_event_run(tracer->loop, UINT64_MAX) >= 0;
}

static void stop_probing(struct tracer *tracer)
{
    drain(tracer);
    tracer->is_probing = false;
    stopped_processes_end(tracer->stopped);
    targets_drop_all(tracer->targets);

    const struct call_losses losses = calls_losses(tracer->calls);
    tracer->trace.calls_over_rate = losses.over_rate;
    tracer->trace.calls_lost += losses.without_room;
    if (losses.failed_holds)
        string_list_add(&tracer->trace.remarks,
                        string_copy("a process could not be held at new code, so its first calls "
                                    "there may be missing"));
}

static void wait_for_workers(struct tracer *tracer)
{
    while ((call_queue_is_busy(tracer->queue) || files_are_busy(tracer->files)) &&
           take_turn(tracer))
        continue;
}

static void trace_calls(struct tracer *tracer)
{
    struct trace *trace = &tracer->trace;
    while (!tracer->has_ended && !call_queue_has_enough(tracer->queue) && take_turn(tracer))
        continue;
    stop_probing(tracer);
    wait_for_workers(tracer);
    if (!trace->matches.count)
        files_seek_close_names(tracer->files);
    wait_for_workers(tracer);

    trace->calls = trace->calls_over_rate + trace->calls_lost;
    VEC_FOREACH(folded, &trace->stacks)
        trace->calls += folded->count;
    tracer->options.on_end(tracer->options.context, trace);
    if (!tracer->stopped && !trace->matches.count)
        tracer->exit_status = EXIT_FAILURE;
    while (tracer->stopped && !tracer->has_ended && take_turn(tracer))
        continue;
}

int tracer_run(const struct tracer_options *options)
{
    AUTO(close_session) struct session session = {.tracer = {.options = *options}, .pidfd = -1};
    struct tracer *tracer = &session.tracer;
    tracer->trace.function = string_printable(options->function);
    tracer->files = files_new(tracer, on_searched);
    tracer->targets = targets_new(tracer);
    tracer->queue = call_queue_new(tracer);
    tracer->exit_status = open_session(&session) < 0 ? EXIT_FAILURE : start(&session);
    tracer->is_probing = tracer->exit_status == 0;
    if (tracer->is_probing)
        trace_calls(tracer);
    return tracer->exit_status;
}
