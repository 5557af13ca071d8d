#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <string>

namespace engine
{

struct Options {
    int numa_node;
};

struct DeviceState {
    int *volatile allocators = nullptr;

    __attribute__((noinline)) int GetAllocator(const Options &options, const std::string &name)
    {
        return allocators[options.numa_node] + static_cast<int>(name.size());
    }
};

__attribute__((noinline)) int CreateDevices(int numa_node)
{
    static DeviceState state;

    return state.GetAllocator({numa_node}, "/gpu:0");
}

} // namespace engine

static void *pool_worker(void *)
{
    static sem_t never;

    sem_wait(&never);
    return nullptr;
}

extern "C" int list_devices()
{
    pthread_t thread;

    dlopen("libcudnn.so.1", RTLD_NOW);
    for (int i = 0; i < 130; i++)
        pthread_create(&thread, nullptr, pool_worker, nullptr);
    return engine::CreateDevices(0);
}
