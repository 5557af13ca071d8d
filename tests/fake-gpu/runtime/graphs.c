/* Capture and replay. A graph serves as its own id, node and executable form. */
#include "driver.h"

SUCCEEDS(cudaThreadExchangeStreamCaptureMode)
SUCCEEDS(cudaStreamUpdateCaptureDependencies)
SUCCEEDS(cudaStreamUpdateCaptureDependencies_v2)
SUCCEEDS(cudaGraphAddDependencies)
SUCCEEDS(cudaGraphAddDependencies_v2)
SUCCEEDS(cudaGraphRetainUserObject)
SUCCEEDS(cudaGraphDestroy)
SUCCEEDS(cudaGraphExecDestroy)

int cudaStreamBeginCapture(struct stream *stream)
{
    driver.begin_capture(stream);
    return 0;
}

int cudaStreamEndCapture(struct stream *stream, struct graph **graph)
{
    *graph = driver.end_capture(stream);
    return 0;
}

int cudaStreamIsCapturing(struct stream *stream, int *status)
{
    *status = driver.capture_of(stream) != NULL;
    return 0;
}

int cudaStreamGetCaptureInfo_v2(struct stream *stream, int *status, uint64_t *id,
                                struct graph **graph, void **dependencies, size_t *count)
{
    struct graph *capture = driver.capture_of(stream);
    *status = capture != NULL;
    if (id)
        *id = (uintptr_t)capture;
    if (graph)
        *graph = capture;
    if (dependencies)
        *dependencies = NULL;
    if (count)
        *count = 0;
    return 0;
}

int cudaStreamGetCaptureInfo_v3(struct stream *stream, int *status, uint64_t *id,
                                struct graph **graph, void **dependencies, void **edges,
                                size_t *count)
{
    if (edges)
        *edges = NULL;
    return cudaStreamGetCaptureInfo_v2(stream, status, id, graph, dependencies, count);
}

int cudaGraphAddEventRecordNode(void **node, struct graph *graph)
{
    *node = graph;
    return 0;
}

int cudaGraphGetNodes(const struct graph *graph, void **nodes, size_t *count)
{
    *count = nodes ? 0 : driver.graph_size(graph);
    return 0;
}

int cudaUserObjectCreate(void **object, void *data)
{
    *object = data;
    return 0;
}

int cudaGraphInstantiateWithFlags(struct graph **executable, struct graph *graph)
{
    *executable = graph;
    return 0;
}

int cudaGraphInstantiate(struct graph **executable, struct graph *graph)
{
    return cudaGraphInstantiateWithFlags(executable, graph);
}

int cudaGraphLaunch(const struct graph *graph, struct stream *stream)
{
    driver.replay(graph, stream);
    return 0;
}
