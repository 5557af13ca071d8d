#include "service/errands.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/io.h"
#include "base/vec.h"

#define MAX_THREADS 64
#define THREADS_KEPT_FOR_DAEMON 16
#define MAX_THREADS_PER_USER 8
#define NO_USER UINT32_MAX
#define STACK_SIZE (256 * KIB)
#define CLOSING_PATIENCE (2 * SECOND)

struct errand {
    errand_step work, done;
    void *context;
    int finished_fd;
    uint32_t uid;
};

struct errands {
    int finished[2]; /* a pipe, through which a thread hands its errand back */
    sd_event_source *reader;
    VEC(struct errand *) waiting, running;
};

static void *run_errand(void *argument)
{
    struct errand *errand = argument;
    errand->work(errand->context);
    io_write_all(errand->finished_fd, &argument, sizeof(argument));
    return NULL;
}

static bool may_start(const struct errands *errands, uint32_t uid)
{
    size_t same_user = 0;
    VEC_FOREACH(errand, &errands->running)
        same_user += (*errand)->uid == uid;
    return uid == NO_USER || (same_user < MAX_THREADS_PER_USER &&
                              errands->running.count < MAX_THREADS - THREADS_KEPT_FOR_DAEMON);
}

/* An errand that gets no thread waits for the next one to start or end. */
static void start_waiting(struct errands *errands)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    for (size_t i = 0; i < errands->waiting.count && errands->running.count < MAX_THREADS;) {
        struct errand *errand = errands->waiting.items[i];
        if (!may_start(errands, errand->uid)) {
            i++;
            continue;
        }
        if (pthread_create(&thread, &attributes, run_errand, errand) != 0)
            break;
        VEC_REMOVE(&errands->waiting, i);
        VEC_PUSH(&errands->running, errand);
    }
    pthread_attr_destroy(&attributes);
}

static struct errand *take_finished(struct errands *errands)
{
    void *errand;
    if (read(errands->finished[0], &errand, sizeof(errand)) != sizeof(errand))
        return NULL;
    for (size_t i = 0; i < errands->running.count; i++)
        if (errands->running.items[i] == errand)
            VEC_REMOVE(&errands->running, i);
    start_waiting(errands);
    return errand;
}

static int on_finished(UNUSED sd_event_source *source, UNUSED int fd, UNUSED uint32_t events,
                       void *context)
{
    AUTO_FREE struct errand *errand = take_finished(context);
    if (errand)
        errand->done(errand->context);
    return 0;
}

int errands_open(sd_event *loop, struct errands **result_errands)
{
    struct errands *errands = NEW(struct errands);
    if (pipe2(errands->finished, O_CLOEXEC) < 0) {
        free(errands);
        return -errno;
    }
    *result_errands = errands;
    return sd_event_add_io(loop, &errands->reader, errands->finished[0], EPOLLIN, on_finished,
                           errands);
}

bool errands_close(struct errands *errands)
{
    errands->reader = sd_event_source_disable_unref(errands->reader);
    struct pollfd finished = {.fd = errands->finished[0], .events = POLLIN};
    while (errands->running.count && poll(&finished, 1, CLOSING_PATIENCE / MILLISECOND) > 0)
        free(take_finished(errands));
    if (errands->running.count)
        return false;
    close(errands->finished[0]);
    close(errands->finished[1]);
    VEC_FREE(&errands->waiting);
    VEC_FREE(&errands->running);
    free(errands);
    return true;
}

void errands_run(struct errands *errands, errand_step work, errand_step done, void *context)
{
    errands_run_for(errands, NO_USER, work, done, context);
}

void errands_run_for(struct errands *errands, uint32_t uid, errand_step work, errand_step done,
                     void *context)
{
    const struct errand errand = {work, done, context, errands->finished[1], uid};
    VEC_PUSH(&errands->waiting, alloc_copy(&errand, sizeof(errand)));
    start_waiting(errands);
}
