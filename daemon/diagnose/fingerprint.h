/* A digest that is the same for the same bug across runs, address layouts and hosts. */
#pragma once

#include "model/incident.h"

char *fingerprint_of(const struct incident *incident);
