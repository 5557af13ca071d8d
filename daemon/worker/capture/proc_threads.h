/* Describes a process from procfs, for a dump of Python frames alone. Those need no registers, and
 * loading BPF would take several times as long as all the rest. */
#pragma once

#include "base/text.h"

/* A process_describer. Fails with EOPNOTSUPP where only BPF can tell the threads apart. */
int proc_describe(uint32_t pid, bool with_threads, struct text *records);
