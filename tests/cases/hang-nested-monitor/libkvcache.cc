#include <condition_variable>
#include <future>
#include <mutex>

std::mutex scheduler_mutex;
std::mutex pool_mutex;
static std::condition_variable block_freed;
static int free_blocks;

extern "C" __attribute__((noinline)) void reserve_block(std::promise<void> &admitted)
{
    std::lock_guard<std::mutex> scheduler(scheduler_mutex);
    admitted.set_value();
    std::unique_lock<std::mutex> pool(pool_mutex);
    block_freed.wait(pool, [] { return free_blocks > 0; });
    free_blocks--;
}

extern "C" __attribute__((noinline)) void release_block()
{
    std::lock_guard<std::mutex> scheduler(scheduler_mutex);
    std::lock_guard<std::mutex> pool(pool_mutex);
    free_blocks++;
    block_freed.notify_one();
}

extern "C" void schedule_requests()
{
    std::promise<void> admitted;
    auto admission = admitted.get_future();
    auto next = std::async(std::launch::async, [&] { reserve_block(admitted); });
    auto previous = std::async(std::launch::async, [&] {
        admission.wait();
        release_block();
    });
    next.get();
    previous.get();
}
