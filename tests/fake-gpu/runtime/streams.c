/* Streams and events, and the waits for them. */
#include <stdlib.h>

#include "driver.h"
#include "errors.h"

SUCCEEDS(cudaStreamDestroy)

int cudaDeviceSynchronize(void)
{
    driver.wait_for_all();
    return 0;
}

int cudaStreamCreate(struct stream **stream)
{
    *stream = driver.new_stream();
    return 0;
}

int cudaStreamCreateWithFlags(struct stream **stream)
{
    return cudaStreamCreate(stream);
}

int cudaStreamCreateWithPriority(struct stream **stream)
{
    return cudaStreamCreate(stream);
}

int cudaStreamGetId(struct stream *stream, uint64_t *id)
{
    *id = (uintptr_t)stream;
    return 0;
}

int cudaStreamQuery(struct stream *stream)
{
    return driver.query(driver.end_of(stream)) ? 0 : NOT_READY;
}

int cudaStreamSynchronize(struct stream *stream)
{
    driver.wait_for(driver.end_of(stream));
    return 0;
}

int cudaStreamWaitEvent(struct stream *stream, const struct mark *event)
{
    driver.queue_wait(stream, *event);
    return 0;
}

int cudaLaunchHostFunc(struct stream *stream, void (*function)(void *), void *argument)
{
    driver.queue_call(stream, function, argument);
    return 0;
}

int cudaEventCreate(struct mark **event)
{
    *event = calloc(1, sizeof(**event));
    return *event ? 0 : NO_MEMORY;
}

int cudaEventCreateWithFlags(struct mark **event)
{
    return cudaEventCreate(event);
}

int cudaEventDestroy(struct mark *event)
{
    free(event);
    return 0;
}

int cudaEventRecord(struct mark *event, struct stream *stream)
{
    *event = driver.end_of(stream);
    return 0;
}

int cudaEventRecordWithFlags(struct mark *event, struct stream *stream)
{
    return cudaEventRecord(event, stream);
}

int cudaEventQuery(const struct mark *event)
{
    return driver.query(*event) ? 0 : NOT_READY;
}

int cudaEventSynchronize(const struct mark *event)
{
    driver.wait_for(*event);
    return 0;
}

int cudaEventElapsedTime(float *milliseconds)
{
    *milliseconds = 1;
    return 0;
}
