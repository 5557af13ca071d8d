#include <chrono>
#include <future>
#include <mutex>

std::timed_mutex host_pool_mutex;
std::timed_mutex device_pool_mutex;
static std::promise<void> has_host, has_device;

extern "C" __attribute__((noinline)) bool try_offload()
{
    std::lock_guard<std::timed_mutex> device(device_pool_mutex);
    has_device.set_value();
    has_host.get_future().wait();
    std::unique_lock<std::timed_mutex> host(host_pool_mutex, std::chrono::seconds(60));
    return host.owns_lock();
}

extern "C" __attribute__((noinline)) void prefetch_layer()
{
    std::lock_guard<std::timed_mutex> host(host_pool_mutex);
    has_host.set_value();
    has_device.get_future().wait();
    std::lock_guard<std::timed_mutex> device(device_pool_mutex);
}

extern "C" void rebalance()
{
    auto offload = std::async(std::launch::async, [] {
        if (!try_offload())
            std::scoped_lock both(host_pool_mutex, device_pool_mutex);
    });
    prefetch_layer();
    offload.get();
}
