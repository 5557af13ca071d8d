#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <semaphore.h>
#include <stddef.h>

static pthread_mutex_t module_table_mutex = PTHREAD_MUTEX_INITIALIZER;
static sem_t scanning;
int known_modules;

static int record_module(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)module, (void)size, (void)unused;
    sem_post(&scanning);
    pthread_mutex_lock(&module_table_mutex);
    known_modules++;
    pthread_mutex_unlock(&module_table_mutex);
    return 0;
}

static void *run_profiler(void *unused)
{
    dl_iterate_phdr(record_module, NULL);
    return unused;
}

int load_backend(const char *path)
{
    pthread_t profiler;

    sem_init(&scanning, 0, 0);
    pthread_mutex_lock(&module_table_mutex);
    pthread_create(&profiler, NULL, run_profiler, NULL);
    sem_wait(&scanning);
    void *backend = dlopen(path, RTLD_NOW);
    known_modules++;
    pthread_mutex_unlock(&module_table_mutex);
    pthread_join(profiler, NULL);
    return backend != NULL;
}
