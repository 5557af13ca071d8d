/* What the files of the driver share. None of these names is left in the library. */
#pragma once

#include <stdlib.h>

#include "driver.h"

#pragma GCC visibility push(hidden)

enum work_kind {
    KERNEL,
    COPY,
    FILL,
    CALL,
    WAIT,
    COLLECTIVE,
    POST,
    MATCH
};

struct work {
    enum work_kind kind;
    struct work *next;
    struct transfer transfer;
    struct mark mark;
    uint64_t nanoseconds, deadline;
    uint64_t number; /* of a collective, once it has begun */
    int byte;
    void (*function)(void *);
    void *argument, *staging;
};

struct work_list {
    struct work *first, *last;
};

struct graph {
    struct work_list work;
    size_t size;
    bool is_complete;
};

struct stream {
    struct stream *next;
    struct work_list work;
    _Atomic uint64_t queued, finished;
    struct graph *graph; /* the last capture that it took part in */
};

static inline long setting(const char *name)
{
    const char *value = getenv(name);
    return value ? strtol(value, NULL, 10) : 0;
}

/* memory.c */
void *allocate(size_t bytes, enum memory_kind kind);
void release(void *memory);
enum memory_kind kind_of(const void *memory);

/* streams.c */
struct stream *new_stream(void);
struct stream *resolve(struct stream *handle);
void advance(void);
void queue(struct stream *stream, struct work work);
struct mark end_of(struct stream *stream);
bool query(struct mark mark);
void wait_for(struct mark mark);
void wait_for_all(void);
void wait_for_all_alone(void);

/* work.c */
uint64_t now(void);
void append_work(struct work_list *list, struct work work);
bool try_work(struct work *work);
void queue_wait(struct stream *stream, struct mark mark);
void queue_kernel(struct stream *stream, uint64_t nanoseconds);
void queue_copy(struct stream *stream, void *to, const void *from, size_t bytes);
void queue_fill(struct stream *stream, void *to, int byte, size_t bytes);
void queue_call(struct stream *stream, void (*function)(void *), void *argument);

/* graphs.c */
void begin_capture(struct stream *stream);
struct graph *capture_of(struct stream *stream);
struct graph *end_capture(struct stream *stream);
size_t graph_size(const struct graph *graph);
void replay(const struct graph *graph, struct stream *stream);

/* links.c */
struct link *new_link(uint64_t key, int rank, int size);
void announce(struct transfer transfer);
void queue_announced(struct stream *stream);
bool try_transfer(struct work *work);

#pragma GCC visibility pop
