/* What a worker finds in one library, for the probes to use. */
#pragma once

#include "model/schema.h"

/* File offsets of the loader's functions; 0 for those that the file lacks. */
struct loader_offsets {
    uint64_t dlopen, dlmopen, signal_exception, signal_error;
};

struct survey {
    struct loader_offsets loader;
};

extern const struct schema survey_schema;
