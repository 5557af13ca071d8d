#include "pool/workers.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/duration.h"
#include "base/log.h"
#include "model/signals.h"
#include "pool/silences.h"
#include "pool/spawn.h"
#include "sys/io.h"

#define MAX_RUNNING 4
/* A user can stop its own workers, or keep them busy; crashes must not starve hangs either. */
#define MAX_RUNNING_ALIKE (MAX_RUNNING - 1)
#define MAX_STUCK_PER_USER 16
#define DEADLINE (15 * SECOND)
#define MAX_OUTPUT (32 * MIB)
/* Descriptors wait up here, clear of the numbers that they get in the worker. */
#define PARKING_FD (FIRST_WORKER_FD + MAX_WORKER_FDS)

struct worker {
    struct workers *pool;
    struct worker_request request;
    VEC(int) fds;
    pid_t pid; /* 0 while it is queued */
    uint64_t cpu_time;
    int output_fd;
    int error; /* from before it was queued */
    struct text output;
    sd_event_source *reader, *deadline;
};

/* One that was killed and has not gone. */
struct stuck_worker {
    pid_t pid;
    uint32_t target_pid, uid;
};

struct workers {
    sd_event *loop;
    sd_event_source *starter;
    VEC(struct worker *) queued, running;
    VEC(struct stuck_worker) stuck;
    silence_list silences;
    uint64_t reaped_cpu_time; /* of all children so far */
};

static void finish(struct worker *worker, const char *failure, int error)
{
    struct workers *pool = worker->pool;
    for (size_t i = 0; i < pool->running.count; i++)
        if (pool->running.items[i] == worker)
            VEC_REMOVE(&pool->running, i);
    sd_event_source_disable_unref(worker->reader);
    sd_event_source_disable_unref(worker->deadline);
    closep(&worker->output_fd);

    silences_take(&pool->silences, &worker->output, worker->pid, worker->request.uid);
    struct worker_result result = {.failure = failure, .error = error, .cost = worker->cpu_time};
    result.report = text_last_line(&worker->output, &result.length);
    log_debug("worker %d, task %d for pid %u: %s after %s of CPU", worker->pid,
              worker->request.task, worker->request.pid, string_or(failure, "done"),
              duration_format(result.cost).text);
    worker->request.done(worker->request.context, &result);

    VEC_FOREACH(fd, &worker->fds)
        closep(fd);
    VEC_FREE(&worker->fds);
    text_clear(&worker->request.input);
    text_clear(&worker->output);
    free(worker);
    sd_event_source_set_enabled(pool->starter, SD_EVENT_ONESHOT);
}

/* The kernel adds a child's time to this sum as the child is reaped. */
static uint64_t cpu_time_of_last_reaped(struct workers *workers)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_CHILDREN, &usage);
    const uint64_t before = workers->reaped_cpu_time;
    workers->reaped_cpu_time = (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * SECOND +
                               usage.ru_utime.tv_usec + usage.ru_stime.tv_usec;
    return workers->reaped_cpu_time - MIN(before, workers->reaped_cpu_time);
}

/* Nobody waits for it to go: one that is stuck in the kernel may never. */
static void abandon(struct worker *worker, const char *failure)
{
    if (worker->pid) {
        worker->cpu_time = clock_cpu_of(worker->pid);
        kill(worker->pid, SIGKILL);
        VEC_PUSH(&worker->pool->stuck,
                 (struct stuck_worker){worker->pid, failure ? worker->request.pid : 0,
                                       worker->request.uid});
    }
    finish(worker, failure, 0);
}

static int on_output(sd_event_source *source, int fd, UNUSED uint32_t events, void *context)
{
    struct worker *worker = context;
    const int result = io_read_all(fd, MAX_OUTPUT, &worker->output);
    if (result == -EFBIG)
        abandon(worker, "wrote too much");
    else if (silence_is_announced(&worker->output))
        abandon(worker, NULL);
    else if (result != -EAGAIN)
        sd_event_source_set_enabled(source, SD_EVENT_OFF);
    return 0;
}

static int on_deadline(UNUSED sd_event_source *source, UNUSED uint64_t time, void *context)
{
    abandon(context, "ran out of time");
    return 0;
}

bool workers_reap(struct workers *workers, pid_t pid, int status)
{
    const uint64_t cpu_time = cpu_time_of_last_reaped(workers);
    VEC_FOREACH(each, &workers->running) {
        struct worker *worker = *each;
        if (worker->pid != pid)
            continue;
        worker->cpu_time = cpu_time;
        io_read_all(worker->output_fd, MAX_OUTPUT, &worker->output);
        AUTO_FREE char *failure = NULL;
        const int error = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
        if (WIFSIGNALED(status)) {
            AUTO_FREE char *signal = signal_name(WTERMSIG(status));
            failure = string_format("died of %s", signal);
        } else if (error == ENOMEM) {
            failure = string_copy("ran out of memory");
        } else if (error) {
            failure = string_format("failed (%s)", strerror(error));
        }
        finish(worker, failure, -error);
        return true;
    }
    for (size_t i = 0; i < workers->stuck.count; i++) {
        if (workers->stuck.items[i].pid == pid) {
            VEC_REMOVE(&workers->stuck, i);
            return true;
        }
    }
    return false;
}

static int start(struct worker *worker)
{
    AUTO_TEXT struct text input = TAKE(worker->request.input);
    int pipe_fds[2];
    if (pipe2(pipe_fds, O_CLOEXEC) < 0)
        return -errno;
    AUTO_CLOSE int output = pipe_fds[1];
    worker->output_fd = pipe_fds[0];
    fcntl(worker->output_fd, F_SETFL, O_NONBLOCK);

    sd_event *loop = worker->pool->loop;
    int result =
        sd_event_add_io(loop, &worker->reader, worker->output_fd, EPOLLIN, on_output, worker);
    if (result >= 0)
        result = sd_event_add_time(loop, &worker->deadline, CLOCK_MONOTONIC,
                                   clock_monotonic() + DEADLINE, 0, on_deadline, worker);
    if (result < 0)
        return result;
    AUTO_FREE char *silent = silences_variable(&worker->pool->silences, worker->request.uid);
    result = spawn_worker(&(struct spawn){worker->request.task, worker->request.pid, &input, output,
                                          worker->fds.items, worker->fds.count, silent});
    worker->pid = MAX(result, 0);
    return MIN(result, 0);
}

/* The place in the queue of the first request of the user who has the fewest workers, or the
 * queue's length if none may start. */
static size_t choose_next(const struct workers *workers)
{
    size_t chosen = workers->queued.count, fewest = MAX_RUNNING_ALIKE;
    for (size_t i = 0; i < workers->queued.count && fewest > 0; i++) {
        const struct worker_request *request = &workers->queued.items[i]->request;
        size_t same_user = 0, urgent = 0;
        VEC_FOREACH(worker, &workers->running) {
            same_user += (*worker)->request.uid == request->uid;
            urgent += (*worker)->request.is_urgent;
        }
        if (same_user < fewest &&
            !(same_user && request->is_urgent && urgent >= MAX_RUNNING_ALIKE)) {
            chosen = i;
            fewest = same_user;
        }
    }
    return chosen;
}

static bool would_stick_too(const struct workers *workers, const struct worker_request *request)
{
    size_t same_user = 0;
    VEC_FOREACH(stuck, &workers->stuck) {
        if (stuck->target_pid == request->pid &&
            (request->task == TASK_DUMP || request->task == TASK_BRIEF_DUMP ||
             request->task == TASK_PYTHON_DUMP || request->task == TASK_LOCALS_DUMP ||
             request->task == TASK_EXAMINE))
            return true;
        same_user += stuck->uid == request->uid;
    }
    return same_user >= MAX_STUCK_PER_USER;
}

static int on_turn_to_start(UNUSED sd_event_source *source, void *context)
{
    struct workers *workers = context;
    while (workers->running.count < MAX_RUNNING) {
        const size_t i = choose_next(workers);
        if (i == workers->queued.count)
            break;
        struct worker *worker = workers->queued.items[i];
        VEC_REMOVE(&workers->queued, i);
        VEC_PUSH(&workers->running, worker);
        if (would_stick_too(workers, &worker->request)) {
            finish(worker, "was not started, since earlier ones are stuck", -EBUSY);
            continue;
        }
        const int result = worker->error ?: start(worker);
        if (result < 0)
            finish(worker, "could not be started", result);
    }
    return 0;
}

void workers_prepare_process(void)
{
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child, NULL);
    signal(SIGCHLD, SIG_DFL); /* if it is ignored, children leave no status */

    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

struct workers *workers_new(sd_event *loop)
{
    struct workers *workers = NEW(struct workers);
    workers->loop = loop;
    sd_event_add_defer(loop, &workers->starter, on_turn_to_start, workers);
    return workers;
}

void workers_free(struct workers *workers)
{
    while (workers->running.count || workers->queued.count) {
        struct worker *worker = workers->running.count
                                    ? workers->running.items[0]
                                    : workers->queued.items[--workers->queued.count];
        abandon(worker, WORKER_WAS_STOPPED);
    }
    sd_event_source_disable_unref(workers->starter);
    VEC_FREE(&workers->queued);
    VEC_FREE(&workers->running);
    VEC_FREE(&workers->stuck);
    VEC_FREE(&workers->silences);
    free(workers);
}

void workers_submit(struct workers *workers, struct worker_request *request)
{
    struct worker *worker = NEW(struct worker);
    *worker = (struct worker){.pool = workers, .request = *request, .output_fd = -1};
    request->input = (struct text){0};
    for (size_t i = 0; i < MIN(request->fd_count, MAX_WORKER_FDS); i++) {
        const int fd = fcntl(request->fds[i], F_DUPFD_CLOEXEC, PARKING_FD);
        if (fd >= 0)
            VEC_PUSH(&worker->fds, fd);
        else
            worker->error = -errno;
    }
    size_t place = workers->queued.count;
    while (request->is_urgent && place > 0 && !workers->queued.items[place - 1]->request.is_urgent)
        place--;
    VEC_INSERT(&workers->queued, place, worker);
    sd_event_source_set_enabled(workers->starter, SD_EVENT_ONESHOT);
}

bool workers_own(const struct workers *workers, const struct process_sample *process)
{
    if (process->parent_pid != (uint32_t)getpid())
        return false;
    VEC_FOREACH(worker, &workers->running)
        if ((uint32_t)(*worker)->pid == process->header.pid)
            return true;
    return memcmp(process->comm, WORKER_NAME, sizeof(WORKER_NAME)) == 0;
}

bool worker_result_to_process(const struct worker_result *result, struct process *process)
{
    const bool has_report =
        schema_from_text(&process_schema, result->report, result->length, process) == 0;
    if (result->failure || !has_report)
        string_list_add(&process->remarks,
                        string_format("the worker that reads this process %s, so %s",
                                      string_or(result->failure, "wrote nonsense"),
                                      has_report ? "stacks are missing" : "this is all there is"));
    return has_report;
}
