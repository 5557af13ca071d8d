/* What modules keep in their global variables. */
#pragma once

#include "base/text.h"
#include "worker/stack/python/interpreter.h"

/* Each gives the address of an object, or 0. */
uint64_t python_global_of(struct heap heap, uint64_t interpreter, const char *module,
                          const char *name);
/* Of the main interpreter. */
uint64_t python_global(const struct python *python, const char *module, const char *name);

/* As NAME=value, each ended by a NUL: what os.environ has now. */
void python_environment(const struct python *python, struct text *variables);
