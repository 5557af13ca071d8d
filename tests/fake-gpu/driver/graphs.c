/* A graph is the work of all its streams in the order of capture, which keeps every dependency.
 * It is never freed. */
#include "parts.h"

void begin_capture(struct stream *stream)
{
    resolve(stream)->graph = calloc(1, sizeof(struct graph));
}

struct graph *capture_of(struct stream *stream)
{
    struct graph *graph = resolve(stream)->graph;
    return graph && !graph->is_complete ? graph : NULL;
}

struct graph *end_capture(struct stream *stream)
{
    struct graph *graph = capture_of(stream);
    if (graph)
        graph->is_complete = true;
    return graph;
}

size_t graph_size(const struct graph *graph)
{
    return graph->size;
}

void replay(const struct graph *graph, struct stream *stream)
{
    for (const struct work *each = graph->work.first; each; each = each->next) {
        struct work copy = *each;
        copy.staging = NULL; /* the graph keeps it for the next replay */
        queue(stream, copy);
    }
}
