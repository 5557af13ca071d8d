/* The rules for hangs. Each either sets a verdict and its culprits, or changes nothing. */
#pragma once

#include "diagnose/verdict.h"

typedef bool (*hang_rule)(struct incident *incident, const struct hang_criteria *criteria);

bool find_cycle(struct incident *incident, const struct hang_criteria *criteria);
bool find_openmp_barrier(struct incident *incident, const struct hang_criteria *criteria);
