/* The crashes that the signal probes only counted, since the event ring was too full for them. */
#pragma once

#include "death_records.h"
#include "probe/signals.h"

typedef void (*unsaved_handler)(void *context, const struct unsaved_crashes *crashes,
                                bool is_one_program);

/* Takes each count that has stopped growing or has grown for long; with `takes_all`, every one. */
void unsaved_take(const struct signals_bpf *signals, bool takes_all, unsaved_handler handler,
                  void *context);
