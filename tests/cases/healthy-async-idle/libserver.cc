#include <condition_variable>
#include <cstdio>
#include <future>
#include <mutex>

extern "C" void serve()
{
    std::mutex mutex;
    std::condition_variable arrived;
    bool has_request = false;

    auto task = std::async(std::launch::async, [&] {
        std::unique_lock<std::mutex> lock(mutex);
        arrived.wait(lock, [&] { return has_request; });
    });
    puts("READY");
    fflush(stdout);
    getchar();
    std::unique_lock<std::mutex> lock(mutex);
    has_request = true;
    arrived.notify_one();
}
