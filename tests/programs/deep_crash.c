/* usage: deep_crash DEPTH. Crashes that many calls down, or where the stack ends. */
#include <stdlib.h>

#include "steps.h"

static FRAME void descend(long depth)
{
    if (depth > 1)
        descend(depth - 1);
    else
        write_to_null();
    /* Work after the call keeps the recursion from becoming a loop. */
    __asm__ volatile("");
}

int main(int argc, char **argv)
{
    descend(argc > 1 ? strtol(argv[1], NULL, 10) : 1);
    return 0;
}
