#include <cstdio>
#include <mutex>

static std::once_flag probed;
static int devices;

extern "C" __attribute__((noinline)) int count_devices()
{
    std::call_once(probed, [] {
        puts("READY");
        fflush(stdout);
        devices = count_devices() + 1;
    });
    return devices;
}
