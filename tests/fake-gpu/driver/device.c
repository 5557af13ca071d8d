/* The device and its context, and all that libcuda.so.1 exports. */
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>

#include "parts.h"

#define EVENT_POLL_MS 100
#define UUID_BYTES 16

struct launch {
    unsigned grid[3], block[3], shared;
    struct stream *stream;
};

static atomic_bool has_context;

/* The real driver has such a thread, too. */
static void *handle_events(void *unused)
{
    pthread_setname_np(pthread_self(), "cuda-EvtHandlr");
    for (struct pollfd never = {eventfd(0, EFD_CLOEXEC), POLLIN};; advance())
        poll(&never, 1, EVENT_POLL_MS);
    return NULL;
}

/* O_PATH gives the process a GPU's device file without reaching any driver. */
static void make_context(int device)
{
    if (atomic_exchange(&has_context, true))
        return;
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/nvidia%d", getenv("FAKE_GPU_FOLDER"), device);
    open(path, O_PATH | O_CLOEXEC);
    pthread_t thread;
    pthread_create(&thread, NULL, handle_events, NULL);
}

static int device_count(void)
{
    return setting("FAKE_GPU_COUNT");
}

/* Compute capability 8.0, with none of the optional features. */
static int attribute(int which)
{
    static const int values[] = {
        [1] = 1024,    /* threads of a block */
        [8] = 49152,   /* shared memory of a block */
        [10] = 32,     /* threads of a warp */
        [16] = 108,    /* processors */
        [39] = 2048,   /* threads of a processor */
        [41] = 1,      /* unified addresses */
        [75] = 8,      /* major capability */
        [97] = 166912, /* shared memory that a block can ask for */
    };
    return (size_t)which < COUNT_OF(values) ? values[which] : 0;
}

const struct driver driver = {
    .device_count = device_count,
    .attribute = attribute,
    .make_context = make_context,
    .allocate = allocate,
    .release = release,
    .kind_of = kind_of,
    .new_stream = new_stream,
    .end_of = end_of,
    .query = query,
    .wait_for = wait_for,
    .wait_for_all = wait_for_all,
    .queue_wait = queue_wait,
    .queue_kernel = queue_kernel,
    .queue_copy = queue_copy,
    .queue_fill = queue_fill,
    .queue_call = queue_call,
    .begin_capture = begin_capture,
    .capture_of = capture_of,
    .end_capture = end_capture,
    .graph_size = graph_size,
    .replay = replay,
    .new_link = new_link,
    .announce = announce,
};

SUCCEEDS(cuInit)
SUCCEEDS(cuCtxSetCurrent)

/* Only NCCL launches this way. */
int cuLaunchKernelEx(const struct launch *launch)
{
    queue_announced(launch->stream);
    return 0;
}

int cuDeviceGet(int *device, int ordinal)
{
    *device = ordinal;
    return 0;
}

int cuDeviceGetAttribute(int *value, int which)
{
    *value = attribute(which);
    return 0;
}

int cuDeviceGetUuid(char *uuid, int device)
{
    memset(uuid, device + 1, UUID_BYTES);
    return 0;
}

int cuDevicePrimaryCtxGetState(int device, unsigned *flags, int *is_active)
{
    *flags = 0;
    *is_active = has_context;
    return 0;
}

int cuCtxGetCurrent(void **context)
{
    *context = resolve(NULL);
    return 0;
}

int cuCtxGetDevice(int *device)
{
    *device = 0;
    return 0;
}

int cuGetErrorName(int error, const char **text)
{
    *text = "fake-gpu error";
    return 0;
}

int cuGetErrorString(int error, const char **text)
{
    return cuGetErrorName(error, text);
}
