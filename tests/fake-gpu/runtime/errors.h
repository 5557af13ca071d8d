/* Values of cudaError_t. */
#pragma once

enum {
    NO_MEMORY = 2,
    NOT_READY = 600,
    NOT_SUPPORTED = 801
};
