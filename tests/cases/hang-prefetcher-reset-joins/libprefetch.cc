#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>
#include <vector>

std::recursive_mutex buffer_mutex;
static std::vector<int> buffer;
static std::atomic<bool> stopping;
static std::thread reader;

__attribute__((noinline)) static void fill_buffer()
{
    while (!stopping) {
        std::this_thread::sleep_for(std::chrono::milliseconds(700));
        std::lock_guard<std::recursive_mutex> guard(buffer_mutex);
        buffer.push_back(1);
    }
}

extern "C" void prefetcher_start()
{
    reader = std::thread(fill_buffer);
}

extern "C" void prefetcher_reset()
{
    std::lock_guard<std::recursive_mutex> guard(buffer_mutex);
    stopping = true;
    reader.join();
    buffer.clear();
}
