/* The faults that live threads' handlers have taken, as the signal probes noted them. */
#pragma once

#include "probe/signals.h"

/* Appends a RECORD_CAUGHT if the thread has any. */
void caught_write(const struct signals_bpf *signals, uint32_t tid, struct text *records);
