#include <pthread.h>
#include <stdbool.h>

#include "steps.h"

static pthread_mutex_t stream_lock;
static bool is_stopping;

static void *deliver_frames(void *unused)
{
    for (bool is_done = false; !is_done; usleep(10000)) {
        pthread_mutex_lock(&stream_lock);
        is_done = is_stopping;
        pthread_mutex_unlock(&stream_lock);
    }
    return NULL;
}

FRAME static void stop_stream(pthread_t deliverer)
{
    pthread_mutex_lock(&stream_lock);
    is_stopping = true;
    say("READY");
    pthread_join(deliverer, NULL);
    pthread_mutex_unlock(&stream_lock);
}

int main(void)
{
    pthread_mutexattr_t attributes;
    pthread_t deliverer;

    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    pthread_mutex_init(&stream_lock, &attributes);
    pthread_create(&deliverer, NULL, deliver_frames, NULL);
    stop_stream(deliverer);
    return 0;
}
