/* A digest that is the same for the same bug across runs, address layouts and hosts. */
#pragma once

#include "model/incident.h"

char *fingerprint_of(const struct incident *incident);

/* For a rule that knows better which frames count: the sum of their hashes makes the fingerprint.
 */
uint64_t fingerprint_hash_stack(const struct stack *stack);
char *fingerprint_from(const char *cause, uint64_t stacks);
