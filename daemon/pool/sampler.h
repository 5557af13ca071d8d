/* A worker that stays, to sample one process: see diagnose/slow/sampling.h. */
#pragma once

#include <sys/types.h>

#include "base/text.h"

/* A zeroed one is not running. */
struct sampler {
    pid_t pid;
    int pid_fd;
};

/* `describer` is the BPF program, or -1 for procfs. */
int sampler_start(struct sampler *sampler, uint32_t pid, const struct text *input, int describer,
                  int output_fd);

bool sampler_has_ended(const struct sampler *sampler);

/* Its job's user can stop it, so to close its output is not enough. Someone else reaps it. */
void sampler_end(struct sampler *sampler);
