/* The constructor deadlocks with a thread that it started. */
#include <pthread.h>

static pthread_mutex_t registry_lock = PTHREAD_MUTEX_INITIALIZER;

static void *register_device(void *unused)
{
    pthread_mutex_lock(&registry_lock);
    return unused;
}

static __attribute__((constructor)) void start_runtime(void)
{
    pthread_t thread;

    pthread_mutex_lock(&registry_lock);
    pthread_create(&thread, NULL, register_device, NULL);
    pthread_join(thread, NULL);
}
