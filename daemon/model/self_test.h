/* The marks of the crash that `mlmon doctor` causes. They are in the crash itself, so that every
 * daemon that sees it knows it, also one in an outer PID namespace. */
#pragma once

#include "base/text.h"
#include "model/incident.h"

#define SELF_TEST_CAUSE "self-test"
#define SELF_TEST_COMM "mlmon-self-test"
#define SELF_TEST_PROGRAMS "mlmon*"
/* Nothing is ever mapped here. The low bits tell one run from another. */
#define SELF_TEST_ADDRESS 0x5e1f7e50000ULL
#define SELF_TEST_ADDRESSES 0x10000

static inline bool incident_is_self_test(const struct incident *incident)
{
    return incident->kind == INCIDENT_CRASH && string_equals(incident->cause, SELF_TEST_CAUSE);
}
