/* Allocating, copying and filling. */
#include "devices.h"
#include "driver.h"
#include "errors.h"

struct pointer_attributes {
    enum memory_kind kind;
    int device;
    void *on_device, *on_host;
};

SUCCEEDS(cudaMemPoolSetAttribute)
SUCCEEDS(cudaMemPoolDestroy)
SUCCEEDS(cudaHostRegister)
SUCCEEDS(cudaHostUnregister)

int cudaMalloc(void **memory, size_t bytes)
{
    int device;
    cudaGetDevice(&device);
    driver.make_context(device);
    *memory = bytes <= DEVICE_MEMORY ? driver.allocate(bytes, DEVICE) : NULL;
    return *memory ? 0 : NO_MEMORY;
}

int cudaHostAlloc(void **memory, size_t bytes)
{
    *memory = driver.allocate(bytes, PINNED);
    return *memory ? 0 : NO_MEMORY;
}

int cudaFree(void *memory)
{
    driver.release(memory);
    return 0;
}

int cudaFreeHost(void *memory)
{
    driver.release(memory);
    return 0;
}

int cudaMemGetInfo(size_t *available, size_t *total)
{
    *available = *total = DEVICE_MEMORY;
    return 0;
}

int cudaHostGetDevicePointer(void **on_device, void *on_host)
{
    *on_device = on_host;
    return 0;
}

int cudaMemPoolCreate(void **pool)
{
    static char only_pool;
    *pool = &only_pool;
    return 0;
}

int cudaMemcpyAsync(void *to, const void *from, size_t bytes, int direction, struct stream *stream)
{
    driver.queue_copy(stream, to, from, bytes);
    return 0;
}

int cudaMemcpy(void *to, const void *from, size_t bytes)
{
    driver.queue_copy(NULL, to, from, bytes);
    driver.wait_for(driver.end_of(NULL));
    return 0;
}

int cudaMemsetAsync(void *to, int byte, size_t bytes, struct stream *stream)
{
    driver.queue_fill(stream, to, byte, bytes);
    return 0;
}

int cudaMemset(void *to, int byte, size_t bytes)
{
    driver.queue_fill(NULL, to, byte, bytes);
    return 0;
}

int cudaPointerGetAttributes(struct pointer_attributes *attributes, void *memory)
{
    *attributes = (struct pointer_attributes){driver.kind_of(memory), 0, memory, memory};
    return cudaGetDevice(&attributes->device);
}
