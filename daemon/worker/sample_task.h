/* The life of a sampler: see diagnose/slow/sampling.h. */
#pragma once

#include "base/cursor.h"
#include "worker/capture/live.h"

int sampler_run(uint32_t pid, struct cursor input, process_describer describer);
