#include "steps.h"

static __attribute__((constructor)) void register_kernels(void)
{
    write_to_null();
}
