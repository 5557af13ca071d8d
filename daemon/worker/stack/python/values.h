/* A Python value as one short line, much as repr() gives it. No code of the job's is run. */
#pragma once

#include "worker/stack/python/objects.h"

#define MAX_VALUE_BYTES 200

/* Masked, by its looks and by the name that it has, and then cut. */
char *value_describe(struct heap heap, const char *name, uint64_t object);
