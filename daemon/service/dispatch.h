/* Passes each record from the ring, and each process that ends, to the parts that care. */
#pragma once

#include "service/state.h"

/* The context of both is the service. */
void dispatch_record(void *context, const struct record *record);
void dispatch_departure(void *context, struct watched_process *process);
