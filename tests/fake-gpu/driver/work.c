/* What a stream can be asked to do. */
#include <string.h>
#include <time.h>

#include "parts.h"

uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC_RAW, &time);
    return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

void append_work(struct work_list *list, struct work work)
{
    struct work *copy = malloc(sizeof(*copy));
    *copy = work;
    copy->next = NULL;
    *(list->first ? &list->last->next : &list->first) = copy;
    list->last = copy;
}

/* Returns whether it is done. */
bool try_work(struct work *work)
{
    const struct transfer *what = &work->transfer;
    switch (work->kind) {
    case KERNEL:
        work->deadline = work->deadline ?: now() + work->nanoseconds;
        return now() >= work->deadline;
    case COPY:
        memmove(what->to, what->from, what->bytes);
        return true;
    case FILL:
        memset(what->to, work->byte, what->bytes);
        return true;
    case CALL:
        work->function(work->argument);
        return true;
    case WAIT:
        return work->mark.stream->finished >= work->mark.ticket;
    default:
        return try_transfer(work);
    }
}

/* A stream joins a capture by waiting for one of its events. */
void queue_wait(struct stream *stream, struct mark mark)
{
    if (mark.graph && !mark.graph->is_complete)
        resolve(stream)->graph = mark.graph;
    else if (mark.stream)
        queue(stream, (struct work){WAIT, .mark = mark});
}

void queue_kernel(struct stream *stream, uint64_t nanoseconds)
{
    queue(stream, (struct work){KERNEL, .nanoseconds = nanoseconds});
}

/* A copy from pageable memory is staged, and one to it blocks. */
void queue_copy(struct stream *stream, void *to, const void *from, size_t bytes)
{
    void *staging = kind_of(from) == PAGEABLE ? memcpy(malloc(bytes), from, bytes) : NULL;
    const struct transfer copy = {.from = staging ?: from, .to = to, .bytes = bytes};
    queue(stream, (struct work){COPY, .transfer = copy, .staging = staging});
    if (kind_of(to) == PAGEABLE)
        wait_for(end_of(stream));
}

void queue_fill(struct stream *stream, void *to, int byte, size_t bytes)
{
    queue(stream, (struct work){FILL, .transfer = {.to = to, .bytes = bytes}, .byte = byte});
}

void queue_call(struct stream *stream, void (*function)(void *), void *argument)
{
    queue(stream, (struct work){CALL, .function = function, .argument = argument});
}
