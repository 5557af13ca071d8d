#include <condition_variable>
#include <mutex>
#include <thread>

struct Uploader {
    std::mutex mutex;
    std::condition_variable changed;
    bool stopping = false;
    std::thread thread;

    __attribute__((noinline)) void drain_loop()
    {
        std::unique_lock<std::mutex> lock(mutex);

        while (!stopping)
            changed.wait(lock);
    }

    ~Uploader()
    {
        thread.join();
    }
};

static Uploader uploader;

extern "C" void start_uploader()
{
    uploader.thread = std::thread(&Uploader::drain_loop, &uploader);
}
