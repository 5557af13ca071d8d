/* Time, in microseconds. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#define MILLISECOND 1000ULL
#define SECOND (1000 * MILLISECOND)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

/* The clock of sd-event timers and of BPF timestamps. */
uint64_t clock_monotonic(void);
uint64_t clock_realtime(void);
/* The CPU time of the calling thread. */
uint64_t clock_cpu(void);
/* That of another process, or 0. */
uint64_t clock_cpu_of(pid_t pid);
