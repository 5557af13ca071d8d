/* Sizes as people read them. */
#pragma once

#include <stdint.h>

struct size_text {
    char text[32];
};

/* "1.5 GiB" */
struct size_text size_label(uint64_t bytes);
