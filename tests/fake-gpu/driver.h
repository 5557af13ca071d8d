/* What the fake libcuda.so.1 offers the other fakes. It is a table, so that a stack shows no names
 * in the driver, as with the real one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MAX_RANKS 8
#define FIRST_PCI_BUS 0xe0
#define COUNT_OF(array) (sizeof(array) / sizeof(*(array)))

/* For a call whose effect no case can see. Every fake leaves out the last parameters of a
 * function if it does not use them. */
#define SUCCEEDS(name)                                                                             \
    int name(void)                                                                                 \
    {                                                                                              \
        return 0;                                                                                  \
    }

struct stream;
struct graph;

/* A place in a stream's queue, or in a graph that is being captured. That is all an event is. */
struct mark {
    struct stream *stream;
    uint64_t ticket;
    struct graph *graph;
};

/* Numbered as cudaMemoryType. */
enum memory_kind {
    PAGEABLE,
    PINNED,
    DEVICE
};

/* One rank's end of a communicator. */
struct link {
    struct board *board;
    int rank, size;
    uint64_t collectives;
    _Atomic bool is_aborted;
};

enum transfer_kind {
    BROADCAST,
    REDUCE,
    ALL_GATHER,
    REDUCE_SCATTER,
    ALL_REDUCE,
    SEND,
    RECEIVE
};

struct transfer {
    enum transfer_kind kind;
    struct link *link;
    const void *from;
    void *to;
    size_t bytes;
    int peer; /* or the root */
};

struct driver {
    int (*device_count)(void);
    int (*attribute)(int which);
    void (*make_context)(int device);

    void *(*allocate)(size_t bytes, enum memory_kind kind);
    void (*release)(void *memory);
    enum memory_kind (*kind_of)(const void *memory);

    struct stream *(*new_stream)(void);
    struct mark (*end_of)(struct stream *stream);
    bool (*query)(struct mark mark);
    void (*wait_for)(struct mark mark);
    void (*wait_for_all)(void);
    void (*queue_wait)(struct stream *stream, struct mark mark);
    void (*queue_kernel)(struct stream *stream, uint64_t nanoseconds);
    void (*queue_copy)(struct stream *stream, void *to, const void *from, size_t bytes);
    void (*queue_fill)(struct stream *stream, void *to, int byte, size_t bytes);
    void (*queue_call)(struct stream *stream, void (*function)(void *), void *argument);

    void (*begin_capture)(struct stream *stream);
    struct graph *(*capture_of)(struct stream *stream);
    struct graph *(*end_capture)(struct stream *stream);
    size_t (*graph_size)(const struct graph *graph);
    void (*replay)(const struct graph *graph, struct stream *stream);

    struct link *(*new_link)(uint64_t key, int rank, int size);
    /* Says what the next kernel that NCCL launches from this thread would do. */
    void (*announce)(struct transfer transfer);
};

extern const struct driver driver;
