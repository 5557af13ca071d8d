#include <future>
#include <thread>

#include "steps.h"

extern "C" void warm_up()
{
    const auto cache = std::async(std::launch::async, [] { sleep(600); }).share();
    std::thread reader([cache] { cache.get(); });

    say("READY");
    cache.get();
    reader.join();
}
