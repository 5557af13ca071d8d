#include <chrono>
#include <future>
#include <mutex>

#include "steps.h"

static std::timed_mutex host_pool, device_pool;
static std::promise<void> has_host, has_device;

static FRAME void offload_layer()
{
    std::lock_guard<std::timed_mutex> device(device_pool);
    has_device.set_value();
    has_host.get_future().wait();
    while (!host_pool.try_lock_for(std::chrono::seconds(5)))
        say("still waiting for the host pool");
    host_pool.unlock();
}

static FRAME void prefetch_layer()
{
    std::lock_guard<std::timed_mutex> host(host_pool);
    has_host.set_value();
    has_device.get_future().wait();
    say("READY");
    std::lock_guard<std::timed_mutex> device(device_pool);
}

extern "C" void rebalance()
{
    auto offload = std::async(std::launch::async, offload_layer);
    prefetch_layer();
}
