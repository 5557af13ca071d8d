/* Streams are queues that move on whenever a thread calls in. Every wait for one spins. */
#include <pthread.h>
#include <sched.h>

#include "parts.h"

#define QUEUE_DEPTH 1024
#define SPIN_NS 20000
#define LAST_DEFAULT_HANDLE 2

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t context_lock = PTHREAD_RWLOCK_INITIALIZER;
static struct stream default_stream;
static struct stream *_Atomic streams = &default_stream;

struct stream *new_stream(void)
{
    struct stream *stream = calloc(1, sizeof(*stream));
    pthread_mutex_lock(&lock);
    stream->next = streams;
    streams = stream;
    pthread_mutex_unlock(&lock);
    return stream;
}

struct stream *resolve(struct stream *handle)
{
    return (uintptr_t)handle <= LAST_DEFAULT_HANDLE ? &default_stream : handle;
}

static bool finish_first(struct stream *stream)
{
    struct work *work = stream->work.first;
    if (!work || !try_work(work))
        return false;
    stream->work.first = work->next;
    stream->finished++;
    free(work->staging);
    free(work);
    return true;
}

void advance(void)
{
    pthread_mutex_lock(&lock);
    for (bool has_moved = true; has_moved;) {
        has_moved = false;
        for (struct stream *stream = streams; stream; stream = stream->next)
            while (finish_first(stream))
                has_moved = true;
    }
    pthread_mutex_unlock(&lock);
}

void queue(struct stream *stream, struct work work)
{
    struct graph *graph = capture_of(stream);
    if (graph) {
        append_work(&graph->work, work);
        graph->size++;
        return;
    }
    stream = resolve(stream);
    if (stream->queued > QUEUE_DEPTH)
        wait_for((struct mark){stream, stream->queued - QUEUE_DEPTH});
    pthread_mutex_lock(&lock);
    append_work(&stream->work, work);
    stream->queued++;
    pthread_mutex_unlock(&lock);
    advance();
}

struct mark end_of(struct stream *stream)
{
    stream = resolve(stream);
    struct graph *graph = capture_of(stream);
    return graph ? (struct mark){.graph = graph} : (struct mark){stream, stream->queued};
}

static bool has_passed(struct mark mark)
{
    advance();
    return !mark.stream || mark.stream->finished >= mark.ticket;
}

bool query(struct mark mark)
{
    pthread_rwlock_rdlock(&context_lock);
    const bool answer = has_passed(mark);
    pthread_rwlock_unlock(&context_lock);
    return answer;
}

__attribute__((noinline)) void wait_for(struct mark mark)
{
    while (!has_passed(mark))
        for (const uint64_t end = now() + SPIN_NS; now() < end;)
            sched_yield();
}

void wait_for_all(void)
{
    for (struct stream *stream = streams; stream; stream = stream->next)
        wait_for(end_of(stream));
}

/* Meanwhile a query blocks, which is how PyTorch's watchdog comes to be stuck itself. */
void wait_for_all_alone(void)
{
    pthread_rwlock_wrlock(&context_lock);
    wait_for_all();
    pthread_rwlock_unlock(&context_lock);
}
