/* Native places for a Python job to stop in, through ctypes. */
#include <stdatomic.h>
#include <stdlib.h>

#include "steps.h"

static atomic_int parked;

FRAME void park(void)
{
    parked++;
    for (;;)
        pause();
}

FRAME void wait_for_parked(int count)
{
    while (parked < count)
        usleep(1000);
}

FRAME void announce_and_park(void)
{
    say("READY");
    park();
}

FRAME void crash_now(void)
{
    write_to_null();
}

FRAME void crash_when_told(void)
{
    say("READY");
    wait_for_test();
    crash_now();
}

FRAME void call_back(void (*callback)(void))
{
    callback();
}

void park_at_exit(void)
{
    if (atexit(announce_and_park))
        abort();
}
