/* When a collective times out, the rank that was late still lives, until its launcher ends it. */
#pragma once

#include "service/crash/death.h"

/* If the death may be of such a timeout, starts to read the other ranks of its job into its
 * `peers`. Returns how many times `done` will be called. */
size_t peers_read(const struct parts *parts, struct death *death, void (*done)(void *context),
                  void *context);
