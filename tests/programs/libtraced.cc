/* Functions to trace, one of which is called before dlopen returns. */
#include <unistd.h>

#include <sys/wait.h>

#define TRACED __attribute__((noinline))

namespace store
{
volatile int total;

TRACED void put(int value)
{
    total = total + value;
}

TRACED void put(const char *text)
{
    total = total + *text;
}

TRACED void warm_up()
{
    total = 0;
}
} // namespace store

__attribute__((constructor)) static void on_load()
{
    store::warm_up();
}

static inline __attribute__((always_inline)) void put_name()
{
    store::put("name");
}

extern "C" void fill()
{
    for (volatile int i = 0; i < 5; i = i + 1)
        store::put(i);
    put_name();
}

extern "C" void fill_in_child()
{
    if (fork() == 0) {
        store::put(1);
        _exit(0);
    }
    wait(nullptr);
}

extern "C" void flood()
{
    for (int i = 0; i < 20000; i++)
        store::put(i);
}
