#include "steps.h"

static FRAME void read_tensor(void)
{
    write_to_null();
}

void fault_in_library(void)
{
    read_tensor();
}
