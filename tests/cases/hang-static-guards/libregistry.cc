#include <pthread.h>
#include <thread>

static pthread_barrier_t both_inside;

int device_count();

static int after_probing(int (*count)())
{
    pthread_barrier_wait(&both_inside);
    return count() + 1;
}

__attribute__((noinline)) int kernel_count()
{
    static int count = after_probing(device_count);
    return count;
}

__attribute__((noinline)) int device_count()
{
    static int count = after_probing(kernel_count);
    return count;
}

extern "C" void registry_warm_up()
{
    pthread_barrier_init(&both_inside, nullptr, 2);
    std::thread prober(device_count);
    kernel_count();
    prober.join();
}
