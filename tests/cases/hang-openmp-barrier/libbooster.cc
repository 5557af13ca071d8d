#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static void *blas_thread_server(void *)
{
    static pthread_cond_t work = PTHREAD_COND_INITIALIZER;
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

    pthread_mutex_lock(&lock);
    for (;;)
        pthread_cond_wait(&work, &lock);
    return nullptr;
}

static void *driver_thread(void *)
{
    static sem_t never;

    sem_wait(&never);
    return nullptr;
}

// Declared here because omp.h belongs to gcc, and the linter cannot find it.
extern "C" int omp_get_thread_num();

namespace booster
{

__attribute__((noinline)) void UpdateScore()
{
#pragma omp parallel num_threads(40)
    if (omp_get_thread_num() == 39)
        syscall(SYS_exit, 0);
}

} // namespace booster

extern "C" void update_one_iteration()
{
    // The benchmark asks for more.
    const long pool_size = strtol(getenv("POOL_THREADS") ?: "78", nullptr, 10);
    pthread_t thread;

    for (long i = 0; i < pool_size; i++)
        pthread_create(&thread, nullptr, blas_thread_server, nullptr);
    for (int i = 0; i < 40; i++)
        pthread_create(&thread, nullptr, driver_thread, nullptr);
    booster::UpdateScore();
}
