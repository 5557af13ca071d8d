#include <dlfcn.h>
#include <pthread.h>

static void *probe_driver(void *unused)
{
    return dlopen("libm.so.6", RTLD_NOW);
}

__attribute__((constructor)) static void backend_init(void)
{
    pthread_t prober;

    pthread_create(&prober, NULL, probe_driver, NULL);
    pthread_join(prober, NULL);
}
