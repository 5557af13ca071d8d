#include "steps.h"

static struct Pool {
    FRAME ~Pool()
    {
        write_to_null();
    }
} pool;
