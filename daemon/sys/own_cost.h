/* What mlmon and its workers cost the node. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct own_cost {
    uint64_t measured_at, cpu_used;
    uint32_t cpu_ppm; /* millionths of one CPU, over the latest ten seconds or so */
};

bool own_cost_is_due(const struct own_cost *cost, uint64_t now);
/* `unreaped` is the CPU time of children that are still running. */
void own_cost_update(struct own_cost *cost, uint64_t unreaped, uint64_t now);
uint64_t own_memory_kib(void);
