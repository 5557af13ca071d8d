#include "worker/capture/patience.h"

#include <pthread.h>
#include <time.h>

#include "base/alloc.h"
#include "base/vec.h"

/* A third of a worker's time: two file systems can be dead, and a report still be made. */
#define PATIENCE_S 5
#define STACK_SIZE (256 * KIB)

struct attempt {
    patient_step step;
    void *context;
};

static VEC(uint32_t) silent_devices;
static uint32_t lost_on;

static void *run_attempt(void *argument)
{
    const struct attempt *attempt = argument;
    attempt->step(attempt->context);
    return NULL;
}

static bool start_thread(pthread_t *thread, struct attempt *attempt)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    const int error = pthread_create(thread, &attributes, run_attempt, attempt);
    pthread_attr_destroy(&attributes);
    return error == 0;
}

static bool ends_in_time(pthread_t thread)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += PATIENCE_S;
    return pthread_timedjoin_np(thread, NULL, &deadline) == 0;
}

bool patience_run(uint32_t device, patient_step step, void *context, size_t size)
{
    VEC_FOREACH(silent, &silent_devices)
        if (*silent == device)
            return false;
    const struct attempt original = {step, alloc_copy(context, size)};
    struct attempt *attempt = alloc_copy(&original, sizeof(original));
    pthread_t thread;
    if (!start_thread(&thread, attempt)) {
        run_attempt(attempt); /* the user is at its limit of processes */
    } else if (!ends_in_time(thread)) {
        VEC_PUSH(&silent_devices, device);
        lost_on = device;
        return false;
    }
    memcpy(context, attempt->context, size);
    free(attempt->context);
    free(attempt);
    return true;
}

void patience_skip(const char *devices)
{
    for (char *end; devices; devices = end) {
        const uint32_t device = strtoul(devices, &end, 10);
        if (end == devices)
            return;
        VEC_PUSH(&silent_devices, device);
    }
}

uint32_t patience_lost_on(void)
{
    return lost_on;
}
