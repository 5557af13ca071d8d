#include <future>
#include <thread>
#include <utility>

extern "C" int engine_infer(int (*custom_operator)())
{
    std::packaged_task<int()> task(custom_operator);
    std::future<int> result = task.get_future();

    std::thread(std::move(task)).detach();
    return result.get();
}
